/*
 * Types, whether from DWARF or BTF, with typedefs and qualifiers seen through.  They belong to
 * their target and last until it is closed.  Callers read the members and change none.
 */
#ifndef SONDE_PROBE_TYPE_H
#define SONDE_PROBE_TYPE_H

#include "events/probe/target.h"

enum probe_type_kind {
	PROBE_TYPE_VOID,
	PROBE_TYPE_INTEGER, /* also bool and char */
	PROBE_TYPE_ENUM,
	PROBE_TYPE_FLOAT,
	PROBE_TYPE_POINTER, /* also a C++ reference */
	PROBE_TYPE_ARRAY,
	PROBE_TYPE_STRUCT, /* also a class */
	PROBE_TYPE_UNION,
	PROBE_TYPE_OTHER, /* functions, and what cannot be read */
};

struct probe_type {
	enum probe_type_kind kind;
	const char *name; /* as declared: "size_t", "const char*", "struct order*", "int[4]" */
	uint64_t size;	  /* in bytes; 0 if unknown */
	bool is_signed;
	bool is_char;			  /* plain char, of which strings are made */
	const struct probe_type *element; /* of a pointer or an array */
	uint64_t count;			  /* of an array; 0 if unknown */

	struct probe_target *target;
};

/* A member of a struct or union, or one value of an enum. */
struct probe_member {
	const char *name; /* NULL for an anonymous struct or union, and for a base class */
	const struct probe_type *type;
	uint64_t bit_offset; /* from the start of the struct */
	unsigned bit_size;   /* 0 unless it is a bit field */
	int64_t value;	     /* in an enum */
};

/* In order of declaration.  A struct that is only declared here is looked for in the whole target.
 */
size_t probe_type_members(const struct probe_type *type, const struct probe_member **ret);

/* name is "struct order", "union u", "enum e", a typedef, a base type, or a tag without its word.
 */
struct error *probe_type_find(struct probe_target *target, const char *name,
			      const struct probe_type **ret);

const struct probe_type *probe_type_integer(struct probe_target *target, unsigned size,
					    bool is_signed);
const struct probe_type *probe_type_pointer_to(const struct probe_type *element);

/* A pointer to char, or an array of it. */
static inline bool probe_type_is_string(const struct probe_type *type)
{
	return type->element && type->element->is_char;
}

static inline bool probe_type_has_fields(const struct probe_type *type)
{
	return type->kind == PROBE_TYPE_STRUCT || type->kind == PROBE_TYPE_UNION;
}

#endif
