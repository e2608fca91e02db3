/* Recognises CPython in an ELF file, and knows where each version keeps things.  Any thread. */
#ifndef SONDE_PYTHON_INTERPRETER_H
#define SONDE_PYTHON_INTERPRETER_H

#include "lib/image/elf_file.h"

/* Offsets in bytes that are the same in all supported versions. */
enum {
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_OBJECT_LENGTH = 16, /* of bytes, str and code */
	PYTHON_BYTES_DATA = 32,
	PYTHON_TEXT_HASH = 24,
	PYTHON_TEXT_STATE = 32,
	PYTHON_THREAD_NEXT = 8,
	PYTHON_FRAME_INSTRUCTION = 56,
	PYTHON_FRAME_IS_ENTRY = 68, /* 3.11 */
	PYTHON_FRAME_OWNER = 70,    /* from 3.12 */
	PYTHON_FRAME_HEAD = 72,	    /* its size */
	PYTHON_CODE_FILE = 112,
	PYTHON_CODE_NAME = 120,
	PYTHON_CODE_QUALIFIED_NAME = 128,
	PYTHON_CODE_LINES = 136,
	PYTHON_CODE_HEAD = 144, /* the size of what is needed */
};

enum {
	PYTHON_OWNED_BY_C_STACK = 3,
	/* In a str's state: two bits up, its bytes per character; and two flags. */
	PYTHON_TEXT_WIDTH_SHIFT = 2,
	PYTHON_TEXT_WIDTH_MASK = 7,
	PYTHON_TEXT_COMPACT = 1 << 5,
	PYTHON_TEXT_ASCII = 1 << 6,
};

/* The offsets that differ. */
struct python_layout {
	uint32_t minor; /* 11 for 3.11 */
	uint32_t first_interpreter, next_interpreter, first_thread;
	uint32_t thread_id, thread_frame;	/* before 3.13, the second leads to a _PyCFrame */
	uint32_t c_frame_frame, c_frame_caller; /* in a _PyCFrame */
	uint32_t frame_code, frame_caller;
	uint32_t code_first_line, code_instructions;
	uint32_t ascii_data, text_data;
};

/* Addresses are as in the ELF file. */
struct python_interpreter {
	struct python_layout layout;
	uint64_t runtime, code_type;
	uint64_t loop, loop_size; /* the function that runs bytecode */
};

/*
 * Leaves *ret zeroed for a file that is not CPython.  The error is for one whose frames cannot be
 * read, and says why.
 */
struct error *python_interpreter_find(const struct elf_file *file, struct python_interpreter *ret);

#endif
