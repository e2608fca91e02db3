/*
 * Allocation that cannot fail: without memory the process says so and exits 1.  So a size that
 * comes from a file or another process must be bounded before it gets here.
 * The caller releases every result with free().
 */
#ifndef SONDE_ALLOC_H
#define SONDE_ALLOC_H

#include <stdarg.h>

#include "lib/base/macros.h"

/* libiberty, which is linked statically, has functions of these names. */
#define xmalloc sonde_xmalloc
#define xcalloc sonde_xcalloc
#define xstrdup sonde_xstrdup

#define _allocates_ __attribute__((returns_nonnull, warn_unused_result))

_allocates_ void *xmalloc(size_t size);
_allocates_ void *xcalloc(size_t count, size_t size);
_allocates_ void *xreallocarray(void *old, size_t count, size_t size);
_allocates_ void *xmemdup0(const void *data, size_t size); /* with a NUL after the copy */
_allocates_ char *xstrdup(const char *text);
_allocates_ char *xformat(const char *format, ...) _printf_(1, 2);
_allocates_ char *xvformat(const char *format, va_list args) _printf_(1, 0);

/* Frees *text and puts a copy of value, which may be NULL, in its place. */
void replace_string(char **text, const char *value);

/* Appends to *text, which may be NULL.  For messages: each call copies the whole text. */
void append_format(char **text, const char *format, ...) _printf_(2, 3);

#endif
