/* Writes JSON, and knows where the commas go.  Start with { .out = file }.  Not locked. */
#ifndef SONDE_JSON_TEXT_H
#define SONDE_JSON_TEXT_H

#include <stdio.h>

#include "lib/base/macros.h"

struct json {
	FILE *out;
	bool after_value;
	bool new_line; /* set it to start the next value on a line of its own */
};

/* key is a plain word, or NULL for a value in an array or at the top. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
void json_string(struct json *json, const char *key, const char *text); /* NULL is null */
void json_number(struct json *json, const char *key, uint64_t number);
void json_real(struct json *json, const char *key, double number);
void json_bool(struct json *json, const char *key, bool value);

/* Opens an object in an array, on a line of its own. */
void json_open_row(struct json *json);

#endif
