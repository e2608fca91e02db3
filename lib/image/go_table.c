#include "lib/image/go_table.h"

#include "lib/base/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Words of runtime.moduledata, which has what the table's own header lacks. */
enum {
	MODULE_TABLE = 0,
	MODULE_INDEX_LENGTH = 17,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	INLINE_INDEX_PROGRAM = 2, /* among a function's extra programs */
	INLINE_TREE_DATUM = 3,	  /* among its data */
};

struct go_table {
	const struct elf_file *file;
	uint64_t address; /* of the table */
	bool since_1_20;
	size_t word_size, instruction_size;
	uint64_t function_count;
	uint64_t text; /* what code offsets count from */
	struct cursor names, unit_files, file_names, programs, functions;

	bool function_data_sought;
	uint64_t function_data; /* an address; 0 if it was not found */
};

/* A program maps each of a function's instructions to a number.  An offset of 0 means none. */
struct record {
	struct go_function function;
	uint32_t sp_program, file_program, line_program, inline_program;
	uint32_t first_file; /* of its unit, in unit_files */
	uint32_t start_line;
	uint32_t inline_tree; /* from function_data */
	uint8_t flags;
};

bool go_built(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".go.buildinfo", &header) ||
	       elf_file_section(file, ".note.go.buildid", &header);
}

/* Some linkers leave the value of a pointer in its relocation alone. */
static uint64_t read_pointer(const struct go_table *table, uint64_t address)
{
	uint64_t value = 0;
	GElf_Shdr header;
	GElf_Rela entry;

	if (!elf_file_read(table->file, address, &value, table->word_size) || value)
		return value;

	Elf_Data *entries = elf_getdata(elf_file_section(table->file, ".rela.dyn", &header), NULL);
	for (int i = 0; gelf_getrela(entries, i, &entry); i++)
		if (entry.r_offset == address)
			return entry.r_addend;
	return 0;
}

/* One of the pointers in moduledata, which a stripped file shows only by what it holds. */
static uint64_t read_module_pointer(const struct go_table *table, size_t number)
{
	static const char *const sections[] = { ".go.module", ".noptrdata" };
	size_t word = table->word_size;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr header;
		const Elf_Data *section = elf_file_section_data(table->file, sections[i], &header);
		if (!section)
			continue;

		struct cursor data = cursor_of(section->d_buf, section->d_size);
		int tries = 16;
		for (uint64_t at = 0; at < data.left && tries; at += word) {
			struct cursor length = cursor_from(data, at + MODULE_INDEX_LENGTH * word);
			uint64_t module = header.sh_addr + at;

			/* The slice's length, and then its capacity. */
			if (cursor_unsigned_at(length, 0, word) != table->function_count + 1 ||
			    cursor_unsigned_at(length, word, word) != table->function_count + 1)
				continue;
			if (read_pointer(table, module + MODULE_TABLE * word) == table->address)
				return read_pointer(table, module + number * word);
			tries--;
		}
	}
	return 0;
}

static bool read_header(struct go_table *table, struct cursor whole)
{
	struct cursor header = whole;
	uint32_t magic = cursor_unsigned(&header, 4);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_unsigned(&header, 2))
		return false;
	table->since_1_20 = magic == MAGIC_1_20;
	table->instruction_size = cursor_unsigned(&header, 1);

	size_t word = table->word_size = cursor_unsigned(&header, 1);
	if ((word != 4 && word != 8) || !table->instruction_size)
		return false;
	table->function_count = cursor_unsigned(&header, word);
	cursor_take(&header, 2 * word); /* the number of files, and text */

	struct cursor *const parts[] = { &table->names, &table->unit_files, &table->file_names,
					 &table->programs, &table->functions };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = cursor_from(whole, cursor_unsigned(&header, word));
	return !header.failed && table->function_count &&
	       table->function_count < table->functions.left / 8;
}

static bool find_in_section(struct go_table *table, const char *name, bool at_start)
{
	GElf_Shdr header;
	const Elf_Data *section = elf_file_section_data(table->file, name, &header);
	if (!section)
		return false;

	struct cursor data = cursor_of(section->d_buf, section->d_size);
	for (uint64_t at = 0; at < (at_start ? 1 : data.left); at += 4) {
		table->address = header.sh_addr + at;
		if (read_header(table, cursor_from(data, at)))
			return true;
	}
	return false;
}

struct go_table *go_table_open(const struct elf_file *file)
{
	struct go_table table = { .file = file };

	/* The system's linker merges a position-independent program's table with other data. */
	if (!find_in_section(&table, ".gopclntab", true) &&
	    !find_in_section(&table, ".data.rel.ro.gopclntab", true) &&
	    !(go_built(file) && find_in_section(&table, ".data.rel.ro", false)))
		return NULL;

	/* From Go 1.26 on, the header has 0 here. */
	table.text = read_pointer(&table, table.address + 8 + 2 * table.word_size);
	if (!table.text)
		table.text = read_module_pointer(&table, MODULE_TEXT);
	return table.text ? xmemdup0(&table, sizeof(table)) : NULL;
}

void go_table_close(struct go_table *table)
{
	free(table);
}

/* The index has a pair for each function, its code and its record, and one for the end. */
static uint64_t code_offset(const struct go_table *table, uint64_t number)
{
	return cursor_unsigned_at(table->functions, 8 * number, 4);
}

/* NULL unless a name starts exactly there. */
static const char *name_at(const struct go_table *table, uint32_t offset)
{
	const char *name = cursor_string_at(table->names, offset);

	return name && name[0] && (!offset || !name[-1]) ? name : NULL;
}

static bool read_record(const struct go_table *table, uint64_t number, struct record *ret)
{
	uint64_t start = code_offset(table, number);
	struct cursor data = cursor_from(table->functions,
					 cursor_unsigned_at(table->functions, 8 * number + 4, 4));

	if (cursor_unsigned(&data, 4) != start)
		return false;
	ret->function = (struct go_function){
		.name = name_at(table, cursor_unsigned(&data, 4)),
		.elf_addr = table->text + start,
		.size = code_offset(table, number + 1) - start,
	};
	cursor_take(&data, 8); /* the size of the arguments, and where deferred calls run */
	ret->sp_program = cursor_unsigned(&data, 4);
	ret->file_program = cursor_unsigned(&data, 4);
	ret->line_program = cursor_unsigned(&data, 4);
	uint64_t program_count = cursor_unsigned(&data, 4);
	ret->first_file = cursor_unsigned(&data, 4);
	ret->start_line = table->since_1_20 ? cursor_unsigned(&data, 4) : 0;

	uint32_t bytes = cursor_unsigned(&data, 4); /* role, flags, padding, number of data */
	ret->flags = bytes >> 8;
	ret->inline_program = 0;
	if (program_count > INLINE_INDEX_PROGRAM && bytes >> 24 > INLINE_TREE_DATUM) {
		ret->inline_program = cursor_unsigned_at(data, 4 * INLINE_INDEX_PROGRAM, 4);
		ret->inline_tree =
			cursor_unsigned_at(data, 4 * (program_count + INLINE_TREE_DATUM), 4);
	}
	return !data.failed && ret->function.name;
}

static bool find_record(const struct go_table *table, uint64_t elf_addr, struct record *ret)
{
	uint64_t offset = elf_addr - table->text, low = 0, high = table->function_count;

	if (offset < code_offset(table, low) || offset >= code_offset(table, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (code_offset(table, middle) <= offset)
			low = middle;
		else
			high = middle;
	}
	return read_record(table, low, ret);
}

/* Each step changes the value, then says for how many instructions it holds.  -1 for none. */
static int32_t run_program(const struct go_table *table, uint32_t program, uint64_t distance)
{
	struct cursor steps = cursor_from(table->programs, program);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; program;) {
		uint32_t change = cursor_varint(&steps);
		if (!change && end)
			break;

		uint32_t length = cursor_varint(&steps);
		if (steps.failed || (!change && !length))
			break;
		value += (change >> 1) ^ -(change & 1);
		end += (uint64_t)length * table->instruction_size;
		if (distance < end)
			return (int32_t)value;
	}
	return -1;
}

bool go_table_frame(const struct go_table *table, uint64_t elf_addr, struct go_frame *ret)
{
	struct record record;

	if (!find_record(table, elf_addr, &record))
		return false;

	int32_t delta = run_program(table, record.sp_program, elf_addr - record.function.elf_addr);
	*ret = (struct go_frame){
		.sp_delta = (uint32_t)delta,
		.top_frame = record.flags & FLAG_TOP_FRAME,
		.writes_sp = record.flags & FLAG_WRITES_SP,
		.function = record.function.name,
	};
	return delta >= 0;
}

bool go_table_function(const struct go_table *table, uint64_t elf_addr, struct go_function *ret)
{
	struct record record;

	if (!find_record(table, elf_addr, &record))
		return false;
	*ret = record.function;
	return true;
}

static struct go_source source_at(const struct go_table *table, const struct record *record,
				  uint64_t distance)
{
	int32_t file = run_program(table, record->file_program, distance);
	int32_t line = run_program(table, record->line_program, distance);
	struct cursor entry =
		cursor_from(table->unit_files, 4 * ((uint64_t)record->first_file + (uint32_t)file));
	uint64_t name = cursor_unsigned(&entry, 4);

	if (file < 0 || line < 0 || entry.failed)
		return (struct go_source){ 0 };
	return (struct go_source){ .file = cursor_string_at(table->file_names, name),
				   .line = line };
}

/* Names an inlined call, and finds an instruction that has the place of the call as its own. */
static bool read_inlined_call(struct go_table *table, const struct record *record, uint32_t number,
			      struct go_source *source, uint64_t *caller_distance)
{
	uint32_t words[5];
	size_t size = table->since_1_20 ? 16 : 20;
	size_t name = table->since_1_20 ? 1 : 3;

	if (!table->function_data_sought)
		table->function_data =
			read_module_pointer(table, table->since_1_20 ? MODULE_FUNCTION_DATA_1_20
								     : MODULE_FUNCTION_DATA_1_18);
	table->function_data_sought = true;
	if (!table->function_data ||
	    !elf_file_read(table->file, table->function_data + record->inline_tree + number * size,
			   words, size))
		return false;
	source->function = name_at(table, words[name]);
	source->function_line = table->since_1_20 ? words[3] : 0;
	*caller_distance = words[name + 1];
	return source->function && *caller_distance < record->function.size;
}

size_t go_table_sources(struct go_table *table, uint64_t elf_addr, struct go_source *ret,
			size_t room)
{
	struct record record;

	if (!find_record(table, elf_addr, &record))
		return 0;

	uint64_t distance = elf_addr - record.function.elf_addr;
	for (size_t count = 0; count < room; count++) {
		int32_t call = run_program(table, record.inline_program, distance);

		ret[count] = source_at(table, &record, distance);
		if (call < 0) {
			ret[count].function = record.function.name;
			ret[count].function_line = table->since_1_20
							   ? record.start_line
							   : source_at(table, &record, 0).line;
			return count + 1;
		}
		if (!read_inlined_call(table, &record, call, &ret[count], &distance))
			break;
	}
	return 0;
}
