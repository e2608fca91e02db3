/* Writes the notes of notes.h for a thread that is blocked, and so fires no event.  Any thread. */
#ifndef SONDE_PYTHON_BLOCKED_H
#define SONDE_PYTHON_BLOCKED_H

#include "lib/python/notes.h"

struct python_blocked {
	struct python_process process;
	uint64_t thread_pointer;

	/* Returns how many bytes of the process's memory it could copy. */
	size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
	void (*send)(void *context, const struct python_note *note, const void *contents);
	void *context;
};

void python_walk_blocked(const struct python_blocked *thread);

#endif
