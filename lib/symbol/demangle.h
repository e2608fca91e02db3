/* Names of C++ and Rust functions as their authors wrote them.  Safe in any thread. */
#ifndef SONDE_DEMANGLE_H
#define SONDE_DEMANGLE_H

#include <stdbool.h>

enum demangle_style {
	DEMANGLE_NONE,
	DEMANGLE_NORMAL, /* with C++ parameters; without Rust's hashes */
	DEMANGLE_SMART,	 /* also with the standard library's types in their short forms */
};

/* Whether name starts as the mangled names of C++ and Rust do. */
static inline bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* A copy of name itself if it is not mangled, or is damaged.  The caller frees it. */
char *demangle(const char *name, enum demangle_style style);

#endif
