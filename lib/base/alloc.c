#include "lib/base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("sonde: out of memory\n", stderr);
		_exit(1);
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup0(const void *data, size_t size)
{
	char *copy = xmalloc(size + 1);

	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

char *xvformat(const char *format, va_list args)
{
	char *text = NULL;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xformat(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvformat(format, args);
	va_end(args);
	return text;
}

void replace_string(char **text, const char *value)
{
	char *copy = value ? xstrdup(value) : NULL;

	free(*text);
	*text = copy;
}

void append_format(char **text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *tail = xvformat(format, args);
	va_end(args);

	char *joined = xformat("%s%s", *text ? *text : "", tail);
	free(tail);
	free(*text);
	*text = joined;
}
