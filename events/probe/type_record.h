/* How the readers of DWARF and BTF make types. */
#ifndef SONDE_PROBE_TYPE_RECORD_H
#define SONDE_PROBE_TYPE_RECORD_H

#include "events/probe/internal.h"

/* Damaged data can make a type part of itself. */
enum {
	DEEPEST_TYPE = 32
};

typedef VEC(struct probe_member) probe_member_vec;

/* Every probe_type is the start of one of these. */
struct type_record {
	struct probe_type type;
	struct type_record *plain; /* without typedefs and qualifiers; has what follows */
	void (*read_members)(struct type_record *record, probe_member_vec *members);
	Dwarf_Die entry;
	uint32_t btf_id;
	/* C++ passes a copy's address for a class that is not trivial.  Set with the members. */
	bool may_go_by_reference, goes_by_reference;
	struct probe_member *members;
	size_t member_count;
};

struct known_type {
	uint64_t key; /* the address of its DWARF entry, or its BTF id */
	const struct probe_type *type;
};

static inline struct type_record *record_of(const struct probe_type *type)
{
	return ((const struct type_record *)type)->plain;
}

/* These borrow name, which must last as long as the target. */
struct type_record *type_new(struct probe_target *target, enum probe_type_kind kind,
			     const char *name, uint64_t size);
const struct probe_type *type_renamed(const struct probe_type *type, const char *name);

const struct probe_type *type_qualified(const struct probe_type *type, const char *qualifier);
const struct probe_type *type_array_of(const struct probe_type *element, uint64_t count);
const struct probe_type *type_void(struct probe_target *target);

/* "struct order", or "struct {...}" for NULL. */
const char *type_tag_name(struct probe_target *target, enum probe_type_kind kind, const char *name);

/* The type of a variable, member or function in DWARF. */
const struct probe_type *dwarf_type_of(struct probe_target *target, Dwarf_Die *entry);

/* tag is PROBE_TYPE_VOID for a name of any kind.  NULL if there is no such type. */
const struct probe_type *dwarf_type_named(struct probe_target *target, enum probe_type_kind tag,
					  const char *name);

#endif
