/*
 * What the resolver's own files share.  An address is that of a probe_place unless it is called
 * a debug address, which is what DWARF has: the two differ for the kernel and modules.
 */
#ifndef SONDE_PROBE_INTERNAL_H
#define SONDE_PROBE_INTERNAL_H

#include "events/probe/value.h"
#include "lib/base/suggest.h"
#include "lib/symbol/dwarf_source.h"

struct target_symbol {
	const char *name; /* without its version */
	uint64_t address, size;
	bool is_code, is_ifunc, is_global;
};

typedef VEC(struct target_symbol) target_symbol_vec;

struct probe_target {
	const char *label; /* for messages */
	const char *path, *module;
	struct kernel_facts *kernel; /* NULL for a file */
	struct image image;
	struct locator locator;
	struct located own, debug;
	bool debug_sought, symbols_read, dwarf_sought, btf_sought, go_sought;
	bool has_symtab;
	target_symbol_vec functions; /* by address, and the best name of each first */
	target_symbol_vec objects;
	struct dwarf_source *dwarf;
	Dwarf_CFI *eh_frame;
	struct btf_types *btf;
	struct go_table *go;
	struct kept_target *kept; /* NULL unless its answers are being kept or replayed */
	struct table types;
	struct arena arena;
};

struct site_details {
	bool has_scope;
	struct dwarf_unit unit;
	Dwarf_Die scope;	/* the function or the inlined call */
	Dwarf_Die frame;	/* the true function around it */
	bool at_entry;		/* of frame: no instruction of it has run */
	uint64_t call_position; /* tells apart inlined calls that start at one address */
	const char *operands;
	const char *kept_name; /* in the keys of kept answers */
	bool variables_read;
	struct probe_variable *variables;
	size_t variable_count;
};

typedef VEC(struct probe_variable) probe_variable_vec;

/* Marks err as saying only that something does not exist. */
static inline struct error *not_found(struct error *err)
{
	err->errnum = ENOENT;
	return err;
}

/* target.c */
struct probe_target *target_new(const char *label);
const char *target_format(struct probe_target *target, const char *format, ...) _printf_(2, 3);
const struct located *target_debug_file(struct probe_target *target); /* own, if there is none */
struct dwarf_source *target_dwarf(struct probe_target *target);	      /* NULL without any */
struct error *target_hint_debug_data(struct probe_target *target, struct error *err);
uint64_t target_debug_address(const struct probe_target *target, uint64_t address);
bool target_address_of_debug(const struct probe_target *target, uint64_t debug, uint64_t *ret);
bool target_is_go_code(struct probe_target *target, uint64_t address);

/* library.c: the path, which the caller frees, or NULL.  user may be NULL. */
char *find_program(const char *name);
char *find_library(const struct probe_target *user, const char *name);

/* symbols.c */
const target_symbol_vec *target_functions(struct probe_target *target);
void target_sort_functions(struct probe_target *target);
const struct target_symbol *target_function_at(struct probe_target *target, uint64_t address);
/* Data or code.  NULL unless exactly one address has that name. */
const struct target_symbol *target_symbol_named(struct probe_target *target, const char *name);

/* ifunc.c: appends the functions that an IFUNC may stand for. */
void ifunc_choices(struct probe_target *target, const struct target_symbol *ifunc,
		   target_symbol_vec *choices);

/* kernel.c */
void kernel_facts_free(struct kernel_facts *kernel);
/* Put off until a symbol is wanted: it is slow, and tracepoints need only types. */
void kernel_read_symbols(const struct probe_target *target);
void kernel_seek_debug_file(struct probe_target *target);
const range_vec *kernel_layout(const struct probe_target *target); /* debug addresses to real */
uint64_t kernel_text_address(const struct probe_target *target);
bool kernel_hides_addresses(const struct probe_target *target);
bool kernel_name_is_unique(const struct probe_target *target, const char *name);
const char *kernel_module_with(const struct probe_target *target, const char *function);
/* Why the kernel would refuse a probe in that function, or NULL.  thorough reads a long list. */
const char *kernel_refusal(struct probe_target *target, const struct target_symbol *function,
			   bool thorough);

/* btf.c */
void btf_types_free(struct btf_types *btf);
bool btf_is_available(struct probe_target *target);
const struct probe_type *btf_type_named(struct probe_target *target, enum probe_type_kind tag,
					const char *name);
/* The result's type, or NULL if the function is unknown.  Parameters get a name and a type. */
const struct probe_type *btf_function(struct probe_target *target, const char *name,
				      probe_variable_vec *parameters);

/* usdt.c */
void usdt_variables(const struct probe_site *site, probe_variable_vec *variables);

#endif
