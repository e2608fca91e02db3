/* Decodes copies of CPython's objects, which are not trusted and may be cut short.  Any thread. */
#ifndef SONDE_PYTHON_OBJECTS_H
#define SONDE_PYTHON_OBJECTS_H

#include "lib/base/cursor.h"
#include "lib/python/interpreter.h"

/* A str in UTF-8, which the caller frees; NULL if it is empty or of a kind that cannot be read. */
char *python_text(const struct python_layout *layout, struct cursor object);

/* The line of the instruction that many bytes into the code, by its co_linetable; 0 for none. */
uint32_t python_line(struct cursor object, int64_t first_line, int64_t offset);

#endif
