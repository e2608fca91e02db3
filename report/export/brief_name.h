/* A C++ function's name for where there is no room for all of it. */
#ifndef SONDE_BRIEF_NAME_H
#define SONDE_BRIEF_NAME_H

/*
 * A demangled name without its return type, template arguments and parameters.  A name with no
 * parameter list is copied as it is.  The caller frees the result.
 */
char *brief_name(const char *name);

#endif
