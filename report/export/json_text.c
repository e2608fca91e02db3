#include "report/export/json_text.h"

#include <math.h>

#include "lib/base/quote.h"

static void start_value(struct json *json, const char *key)
{
	if (json->after_value)
		putc_unlocked(',', json->out);
	if (json->new_line)
		putc('\n', json->out);
	if (key)
		fprintf(json->out, "\"%s\":", key);
	json->after_value = true;
	json->new_line = false;
}

void json_open(struct json *json, const char *key, char bracket)
{
	start_value(json, key);
	putc(bracket, json->out);
	json->after_value = false;
}

void json_open_row(struct json *json)
{
	json->new_line = true;
	json_open(json, NULL, '{');
}

void json_close(struct json *json, char bracket)
{
	putc(bracket, json->out);
	json->after_value = true;
}

void json_string(struct json *json, const char *key, const char *text)
{
	start_value(json, key);
	if (text)
		quote_json(json->out, text);
	else
		fputs("null", json->out);
}

void json_number(struct json *json, const char *key, uint64_t number)
{
	/* A large page has millions of these, and printf() would take most of its time. */
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	start_value(json, key);
	fwrite_unlocked(first, 1, end - first, json->out);
}

void json_real(struct json *json, const char *key, double number)
{
	start_value(json, key);
	fprintf(json->out, "%.12g", isfinite(number) ? number : 0);
}

void json_bool(struct json *json, const char *key, bool value)
{
	start_value(json, key);
	fputs(value ? "true" : "false", json->out);
}
