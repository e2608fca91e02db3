/*
 * The probe resolver: a program, a library, the kernel or a module, and the places in it where a
 * probe can go.  Sites, types and their strings belong to the target, never move, and last until
 * it is closed.  Debug data is read when first needed.  Not locked.
 */
#ifndef SONDE_PROBE_TARGET_H
#define SONDE_PROBE_TARGET_H

#include "lib/base/error.h"
#include "lib/base/vec.h"

struct probe_target;

/* name is a path, a program on PATH, or a library: "libc", "libc.so.6", "libssl.so". */
struct error *probe_target_open(const char *name, struct probe_target **ret);

/* From now on, a program or library is opened only if check accepts its resolved path. */
typedef struct error *probe_file_check(const char *path);
void probe_target_restrict(probe_file_check *check);

/* The library that program would load under that name, which may be a glob; else as above. */
struct error *probe_target_open_library(const struct probe_target *program, const char *name,
					struct probe_target **ret);

/* The running kernel for NULL, or else a loaded module such as "ext4". */
struct error *probe_target_open_kernel(const char *module, struct probe_target **ret);

/* Accepts NULL. */
void probe_target_close(struct probe_target *target);
DEFINE_CLEANUP(struct probe_target *, probe_target_close)

/* Absolute and with links resolved; NULL for the kernel and modules. */
const char *probe_target_path(const struct probe_target *target);

/* NULL unless it is a module. */
const char *probe_target_module(const struct probe_target *target);

/* Appends the names of the libraries that program itself needs and that match a glob. */
void probe_list_libraries(const struct probe_target *program, const char *pattern,
			  string_vec *names);

/* Appends the names of the loaded modules that match a glob. */
void probe_list_modules(const char *pattern, string_vec *names);
/* Only those with a symbol that matches function.  It is much quicker than opening each one. */
void probe_list_modules_with(const char *pattern, const char *function, string_vec *names);

enum probe_site_kind {
	PROBE_SITE_ENTRY,     /* a true function, which can also have a return probe */
	PROBE_SITE_INLINED,   /* the start of one inlined copy */
	PROBE_SITE_STATEMENT, /* a source line or an address */
	PROBE_SITE_USDT,
};

/* One instruction. */
struct probe_place {
	uint64_t address;  /* in the ELF file; for the kernel and modules, in the running kernel */
	uint64_t file_off; /* for a uprobe */
	/* For a kprobe: [MODULE:]symbol+offset.  NULL if the name is not unique: use address. */
	const char *symbol;
	uint64_t offset;
};

/* Callers read the members and change none. */
struct probe_site {
	struct probe_target *target;
	enum probe_site_kind kind;
	/*
	 * Where the probe goes, and where its variables are valid.  For a function this is its
	 * first instruction, or the one after the prologue if the parameters cannot be read before
	 * that.
	 */
	struct probe_place place;
	struct probe_place entry; /* where a return probe goes; only for PROBE_SITE_ENTRY */

	const char *function; /* as in the source: "settle", "shop::Cart::add"; never NULL */
	const char *symbol;   /* of the code around it: "settle.isra.0", "_ZN4shop..."; or NULL */
	const char *file;     /* NULL if unknown */
	unsigned line;	      /* of the function's declaration, or of the statement */

	const char *provider, *name; /* of a USDT probe, as in its note: "python", "gc__start" */
	uint64_t semaphore_off;	     /* in the file; 0 if it has none */
	unsigned operand_count;

	/* For a callee: only calls that return to this distance from the place are meant; or 0. */
	int64_t return_distance;

	struct site_details *details;
};

/* Whether a user function's own code jumps to its first instruction.  Rarely, a false yes. */
bool probe_entry_starts_loop(const struct probe_site *site);

/* The caller frees the array with vec_free(). */
typedef VEC(const struct probe_site *) probe_site_vec;

enum probe_find_flags {
	PROBE_FIND_CALLS = 1 << 0,   /* leave out inlined copies */
	PROBE_FIND_INLINED = 1 << 1, /* only those */
	PROBE_FIND_RETURNS = 1 << 2, /* as CALLS, and refuse what a return probe would harm */
	/* A line selects the function that holds it, as SystemTap's function("*@a.c:12") does. */
	PROBE_FIND_ENCLOSING = 1 << 3,
	/* No probe will be set, so find out here all that the kernel would refuse.  This is slower.
	 */
	PROBE_FIND_FOR_LISTING = 1 << 4,
	/* The pattern is a glob for the functions that the file calls through its PLT. */
	PROBE_FIND_PLT = 1 << 5,
	/* It is a glob for their names, a space, and a pattern for the functions that have them. */
	PROBE_FIND_LABELS = 1 << 6,
	PROBE_FIND_CALLEES = 1 << 7,
};

/*
 * Appends at least one site, in order of address, or fails and says why.  A pattern is
 *
 *	FUNC   FUNC@FILE   FUNC+OFFSET   0xADDRESS
 *	FILE:LINES   FUNC@FILE:LINES   FUNC@FILE+N (lines after the declaration)
 *
 * FUNC and FILE may be globs.  FUNC is a C name, a symbol, or a C++ name with or without its
 * parameters.  FILE is the end of a path.  LINES is N, N-M or *.  A glob passes over what cannot
 * be probed.  An error that only says that nothing matches has errnum ENOENT.
 */
struct error *probe_find_sites(struct probe_target *target, const char *pattern, unsigned flags,
			       probe_site_vec *sites);

/* The same for every site of USDT probes.  Both are globs, provider may be NULL, and - equals __.
 */
struct error *probe_find_usdt(struct probe_target *target, const char *provider, const char *name,
			      probe_site_vec *sites);

#endif
