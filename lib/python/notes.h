/* What is read from a Python process at a sample, as plain bytes that travel ahead of it. */
#ifndef SONDE_PYTHON_NOTES_H
#define SONDE_PYTHON_NOTES_H

#include "lib/python/interpreter.h"

enum {
	PYTHON_MOST_ENTRIES = 1024,
	PYTHON_LARGEST_OBJECT = 12 * 1024,
	PYTHON_MOST_THREADS = 4096, /* that are searched for the sampled one */
	/* The C library's pthread_t is the thread pointer, or lies less than this below it. */
	PYTHON_THREAD_ID_REACH = 4096,
};

/* One running interpreter.  The addresses are its own. */
struct python_process {
	uint64_t runtime, code_type;
	uint64_t salt; /* not 0; with another, every code object is sent again */
	struct python_layout layout;
};

enum python_note_kind {
	/* Entries follow, innermost first. */
	PYTHON_NOTE_FRAMES,
	PYTHON_NOTE_CUT_FRAMES,
	/* The start of an object follows.  These come before the first frame of a code object. */
	PYTHON_NOTE_NAME,
	PYTHON_NOTE_FILE,
	PYTHON_NOTE_LINES,
};

struct python_note {
	uint32_t kind;
	uint32_t size; /* of what follows */
	uint64_t code; /* whose part it is */
	int64_t first_line;
};

/*
 * A frame; or, if code is 0, the end of the frames that one call of the interpreter's loop runs.
 * Addresses are used again, so a code object is known by a hash of its address and members.
 */
struct python_entry {
	uint64_t code;
	int64_t place; /* bytes into the bytecode; or an address in that call's native frame */
};

#endif
