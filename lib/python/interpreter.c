#include "lib/python/interpreter.h"

#define SUPPORTED "sonde reads those of 64-bit CPython 3.11 to 3.13, with the GIL"

static const struct python_layout layouts[] = {
	{ .minor = 11,
	  .first_interpreter = 40,
	  .first_thread = 16,
	  .thread_id = 152,
	  .thread_frame = 56,
	  .c_frame_frame = 8,
	  .c_frame_caller = 16,
	  .frame_code = 32,
	  .frame_caller = 48,
	  .code_first_line = 72,
	  .code_instructions = 184,
	  .ascii_data = 48,
	  .text_data = 72 },
	{ .minor = 12,
	  .first_interpreter = 40,
	  .first_thread = 72,
	  .thread_id = 136,
	  .thread_frame = 56,
	  .frame_caller = 8,
	  .code_first_line = 68,
	  .code_instructions = 192,
	  .ascii_data = 40,
	  .text_data = 56 },
	{ .minor = 13,
	  .thread_id = 152,
	  .thread_frame = 72,
	  .frame_caller = 8,
	  .code_first_line = 68,
	  .code_instructions = 200,
	  .ascii_data = 40,
	  .text_data = 56 },
};

/* From 3.13 the runtime starts with a description of itself, for debuggers. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, free_threaded;
	uint64_t runtime_size, finalizing, first_interpreter;
	uint64_t interpreter_size, id, next_interpreter, first_thread;
};

struct exports {
	GElf_Sym runtime, code_type, version, loop, old_loop;
};

static void note_export(struct exports *exports, const char *name, const GElf_Sym *symbol)
{
	if (streq(name, "_PyRuntime"))
		exports->runtime = *symbol;
	else if (streq(name, "PyCode_Type"))
		exports->code_type = *symbol;
	else if (streq(name, "Py_Version"))
		exports->version = *symbol;
	else if (streq(name, "_PyEval_EvalFrameDefault"))
		exports->loop = *symbol;
	else if (streq(name, "PyEval_EvalFrameEx"))
		exports->old_loop = *symbol;
}

/* Extension modules need these names, so even a stripped interpreter has them. */
static void read_exports(const struct elf_file *file, struct exports *exports)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_file_section_data(file, ".dynsym", &header);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (name && symbol.st_shndx != SHN_UNDEF && (name[0] == 'P' || name[0] == '_'))
			note_export(exports, name, &symbol);
	}
}

/* These three lie after members whose size depends on the build and the release. */
static bool complete_layout(const struct elf_file *file, uint64_t runtime,
			    struct python_layout *layout)
{
	struct debug_offsets offsets;

	if (!elf_file_read(file, runtime, &offsets, sizeof(offsets)) ||
	    memcmp(offsets.cookie, "xdebugpy", sizeof(offsets.cookie)) != 0 ||
	    offsets.free_threaded)
		return false;
	layout->first_interpreter = (uint32_t)offsets.first_interpreter;
	layout->next_interpreter = (uint32_t)offsets.next_interpreter;
	layout->first_thread = (uint32_t)offsets.first_thread;
	return true;
}

struct error *python_interpreter_find(const struct elf_file *file, struct python_interpreter *ret)
{
	struct exports exports = { 0 };
	uint32_t version;

	*ret = (struct python_interpreter){ 0 };
	read_exports(file, &exports);
	if (!exports.loop.st_value && !exports.old_loop.st_value)
		return NULL;
	if (!exports.version.st_value ||
	    !elf_file_read(file, exports.version.st_value, &version, sizeof(version)))
		return error_new("it is older than Python 3.11, and " SUPPORTED);

	unsigned major = version >> 24, minor = version >> 16 & 0xff;
	unsigned index = minor - layouts[0].minor;
	if (major != 3 || index >= ARRAY_SIZE(layouts))
		return error_new("it is Python %u.%u, and " SUPPORTED, major, minor);

	struct python_layout layout = layouts[index];
	if (file->header.e_ident[EI_CLASS] != ELFCLASS64 || !exports.runtime.st_value ||
	    !exports.code_type.st_value ||
	    (!layout.first_thread && !complete_layout(file, exports.runtime.st_value, &layout)))
		return error_new("it is a 32-bit, free-threaded or unusual build, and " SUPPORTED);
	*ret = (struct python_interpreter){ layout, exports.runtime.st_value,
					    exports.code_type.st_value, exports.loop.st_value,
					    exports.loop.st_size };
	return NULL;
}
