/*
 * The variables at a site, and the steps from one to the value that is wanted.  A value is plain
 * data that borrows from its target: copy it freely.  Errors say what is available instead.
 * A variable, member or type that does not exist gives errnum ENOENT.
 */
#ifndef SONDE_PROBE_VALUE_H
#define SONDE_PROBE_VALUE_H

#include "events/probe/fetch.h"
#include "events/probe/type.h"

/* Callers read type, and leave the rest to the functions below. */
struct probe_value {
	const struct probe_type *type;
	struct probe_fetch recipe; /* gives the value itself, or its address if in_memory */
	bool in_memory;
	unsigned bit_offset, bit_size;
	const struct value_piece *pieces; /* of a struct that is spread over several places */
	size_t piece_count;
};

struct probe_variable {
	const char *name;
	const struct probe_type *type;
	bool is_parameter;
	const char *problem; /* why it cannot be read here: "is optimised out"; or NULL */
	struct probe_value value;
};

/*
 * The parameters in order, then the locals in scope.  A USDT probe has the parameters arg1, arg2...
 * A function without debug data has none.  Borrowed from the target.
 */
size_t probe_site_variables(const struct probe_site *site, const struct probe_variable **ret);

/*
 * A parameter, a local or a global.  Failing those, arg1, arg2... at a function's entry are its
 * integer arguments by the calling convention, which needs no debug data.
 */
struct error *probe_value_of(const struct probe_site *site, const char *name,
			     struct probe_value *ret);

/*
 * A global of the site's own target, as "name" or "name@file.c".  With at_return, it is to be read
 * by a return probe, so PROBE_FROM_IMAGE counts from site->entry and not from site->place.
 */
struct error *probe_value_of_global(const struct probe_site *site, const char *name, bool at_return,
				    struct probe_value *ret);

/* A global of the kernel or a module, which any probe can read. */
struct error *probe_value_of_kernel_global(struct probe_target *target, const char *name,
					   struct probe_value *ret);

/*
 * The parameters of a tracepoint such as "sched_switch", from BTF.  Each value starts from its
 * argument's 64 bits (PROBE_FROM_CALLER).  Borrowed from the target; 0 if they are unknown.
 */
size_t probe_tracepoint_parameters(struct probe_target *kernel, const char *name,
				   const struct probe_variable **ret);

/* What the function returns: a long if there is no debug data, and an error if it is void. */
struct error *probe_value_returned(const struct probe_site *site, struct probe_value *ret);

/*
 * An object of that type at an address that the caller computes (PROBE_FROM_CALLER).  It serves
 * for a cast, and for an index that is not constant: the number that an array or pointer gives,
 * plus index * type->element->size, is the address of an object of type->element.
 */
struct probe_value probe_value_at(const struct probe_type *type);

/* These change value only on success.  Both . and -> are probe_value_member(). */
struct error *probe_value_member(struct probe_value *value, const char *name);
struct error *probe_value_index(struct probe_value *value, int64_t index);
struct error *probe_value_address(struct probe_value *value);

/* As a number.  An array, or a struct in memory, gives its address. */
struct error *probe_value_number(const struct probe_value *value, struct probe_fetch *ret);

/* As the string that a pointer, an integer or an array leads to. */
struct error *probe_value_string(const struct probe_value *value, struct probe_fetch *ret);

/*
 * All of the above for text such as "order->next->id", "v[2].x", "*p", "&total" or "retval".
 * A char pointer or array is read as a string, and a whole struct is an error.  A suffix such as
 * ":string", ":u32", ":s8" or ":x64" overrides the type.  ret_type may be NULL.
 */
struct error *probe_expression(const struct probe_site *site, bool at_return, const char *text,
			       struct probe_fetch *ret, const struct probe_type **ret_type);

#endif
