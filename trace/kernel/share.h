/* The memory that sonde shares with running handlers, and the exchange of globals.  Not locked. */
#ifndef SONDE_TRACE_SHARE_H
#define SONDE_TRACE_SHARE_H

#include "lib/bpf/map.h"
#include "trace/codegen/codegen.h"
#include "trace/kernel/adder.h"
#include "trace/store/peer.h"

enum {
	ELEMENTS_A_BATCH = 256 /* also the most stand-ins of an array */
};

/* An element in the kernel whose key has a handle.  It is part of the entry with that text. */
struct alias {
	const struct global *global;
	char *key, *entry_key; /* both as the kernel takes them */
	struct cell *seen;
};

/* A zeroed one is closed. */
struct share {
	struct build *build;
	struct globals *globals;
	struct ebpf_map shared, areas;
	VEC(struct ebpf_map) arrays;
	uint64_t array_bytes;
	struct adder *adders; /* one for each global; most stay closed */
	struct control *control;
	struct records *records;   /* for the texts of handles; set by the caller */
	VEC(struct alias) aliases; /* since the last commit */
	bool is_drained;	   /* since the last commit */
};

/* Makes the maps, puts their descriptors in build, and becomes the peer of globals. */
struct error *share_open(struct share *share, struct build *build, struct globals *globals);
void share_close(struct share *share);

/* Empties the kernel's copies of arrays with handles as keys, since many may stand for one text. */
void share_relieve(struct share *share);

/* Waits until the handlers that are running now have ended. */
void share_settle(const struct share *share);

/* write_back.c: gives the kernel what an interpreted handler did to a global that it keeps. */
void write_back_scalar(const struct home *home, const struct stored *entry, struct cell *cell);
void write_back_array(struct share *share, const struct home *home, struct global *global);

#endif
