/* Annotated assembly, with or without the source lines between the instructions. */
#include <inttypes.h>

#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "report/annotate/disassembler.h"
#include "report/annotate/listing.h"

enum {
	MOST_BY_HEAT = 50, /* more functions than this go in order of address */
	MOST_LEADING_LINES = 5,
};

struct opened_source {
	const char *key;	  /* the symbolizer's string */
	struct source_file *file; /* NULL if it is not to be had */
	uint32_t furthest;	  /* the highest line that was shown */
};

struct assembly {
	FILE *out;
	struct listing listing;
	struct disassembler *disassembler;
	struct table sources;
	struct omission without_code;
	const struct profile_image *image; /* of the last function that was shown */
	const char *file;		   /* of the last instruction */
	uint32_t line;
};

static void assembly_free(struct assembly *assembly)
{
	table_for_each(struct opened_source, source, &assembly->sources)
		source_file_close(source->file);
	table_free(&assembly->sources);
	omission_free(&assembly->without_code);
	disassembler_destroy(assembly->disassembler);
	listing_free(&assembly->listing);
}

static void start_line(const struct assembly *assembly)
{
	listing_write_margin(assembly->out, &assembly->listing, NULL);
}

static struct opened_source *source_of(struct assembly *assembly, const char *path)
{
	bool added;
	struct opened_source *source = table_insert(&assembly->sources, &path, &added);

	if (added)
		error_free(
			source_file_open(&assembly->listing.options->search, path, &source->file));
	if (added && source->file)
		listing_check_age(source->file, assembly->image);
	return source;
}

static void write_source(struct assembly *assembly, uint64_t address)
{
	struct code_place place;

	symbol_image_look_up_address(assembly->image->symbols, address, SYMBOL_LINES, &place);

	const struct source_frame *frame = &place.frames[place.frame_count - 1];
	if (!frame->file || !frame->line ||
	    (frame->file == assembly->file && frame->line == assembly->line))
		return;

	struct opened_source *source = source_of(assembly, frame->file);
	bool readable = source->file && frame->line <= source->file->lines.count;
	bool same_file = frame->file == assembly->file;
	if (!readable || !same_file) {
		start_line(assembly);
		quote_terminal(assembly->out, frame->file);
		fprintf(assembly->out, ":%" PRIu32 "\n", frame->line);
	}

	/* Lines without code of their own, such as comments, come with the next that has some. */
	uint32_t first = frame->line;
	if (same_file && frame->line > source->furthest &&
	    frame->line - source->furthest <= MOST_LEADING_LINES)
		first = source->furthest + 1;
	else if (!assembly->file && frame->function_file == frame->file && frame->function_line &&
		 frame->line - frame->function_line <= MOST_LEADING_LINES)
		first = frame->function_line;
	for (uint32_t line = first; readable && line <= frame->line; line++) {
		start_line(assembly);
		source_file_write_line(assembly->out, source->file, line);
		fputc('\n', assembly->out);
	}
	source->furthest = assembly->file ? MAX(source->furthest, frame->line) : frame->line;
	assembly->file = frame->file;
	assembly->line = frame->line;
}

static void write_target_name(const struct assembly *assembly, uint64_t target)
{
	struct code_place place;

	symbol_image_look_up_address(assembly->image->symbols, target, SYMBOL_NAMES, &place);
	if (!place.frames[0].function)
		return;

	_cleanup_free_ char *name =
		demangle(place.frames[0].function, assembly->listing.options->demangle);
	fputs(" <", assembly->out);
	quote_terminal(assembly->out, name);
	if (target != place.function_address)
		fprintf(assembly->out, "+0x%" PRIx64, target - place.function_address);
	fputc('>', assembly->out);
}

static void write_instruction(const struct assembly *assembly, uint64_t address,
			      const struct instruction *instruction, const uint64_t *values)
{
	const GElf_Ehdr *header = &symbol_image_file(assembly->image->symbols)->header;
	uint64_t origin = address + (header->e_machine == EM_AARCH64 ? 0 : instruction->size);
	/* In a module's file, a reference to another section is zero until the kernel loads it. */
	bool unresolved = header->e_type == ET_REL && instruction->target == origin;

	listing_write_margin(assembly->out, &assembly->listing, values);
	fprintf(assembly->out, "%8" PRIx64 ":\t%s", address, instruction->text);
	if (instruction->target_kind == TARGET_BRANCH && unresolved) {
		fputs("(set when loaded)", assembly->out);
	} else if (instruction->target_kind != TARGET_NONE && !unresolved) {
		fprintf(assembly->out, "%s%" PRIx64,
			instruction->target_kind == TARGET_DATA ? "        # " : "",
			instruction->target);
		write_target_name(assembly, instruction->target);
	}
	fputc('\n', assembly->out);
}

static void write_instructions(struct assembly *assembly, const struct listed_function *function,
			       const uint8_t *code, size_t size)
{
	const struct columns *columns = assembly->listing.columns;
	_cleanup_free_ uint64_t *values = xcalloc(columns->count, sizeof(*values));
	size_t next = 0;

	assembly->file = NULL;
	for (size_t done = 0; done < size;) {
		uint64_t address = function->key->address + done;
		struct instruction instruction;

		disassembler_decode(assembly->disassembler, code + done, size - done, address,
				    &instruction);
		/* Where no bounds are known, neither is it known what else is code. */
		done = function->key->size ? done + instruction.size : size;
		memset(values, 0, columns->count * sizeof(*values));
		for (; next < function->addresses.count; next++) {
			const struct symbol_address *sampled = &function->addresses.items[next];

			if (done < size && sampled->frame->address >= address + instruction.size)
				break;
			columns_add(columns, values, sampled->values);
		}
		if (assembly->listing.options->with_source)
			write_source(assembly, address);
		write_instruction(assembly, address, &instruction, values);
	}
}

static void write_heading(struct assembly *assembly, const struct listed_function *function)
{
	FILE *out = assembly->out;

	if (!assembly->image)
		listing_write_banner(out, &assembly->listing,
				     " * Output annotated assembly listing with samples\n");
	if (assembly->image != function->image) {
		start_line(assembly);
		fputc('\n', out);
		start_line(assembly);
		quote_terminal(out, function->image->image.path);
		fprintf(out, ":     file format %s\n", disassembler_format(assembly->disassembler));
	}
	assembly->image = function->image;
	start_line(assembly);
	fputc('\n', out);
	start_line(assembly);
	fprintf(out, "%016" PRIx64 " <", function->key->address);
	quote_terminal(out, function->key->name);
	fputs(">:", out);
	listing_write_total(out, &assembly->listing, function);
	fputc('\n', out);
}

/* NULL if the code is not to be had.  The caller frees it. */
static uint8_t *read_code(struct assembly *assembly, const struct listed_function *function,
			  size_t *ret_size)
{
	struct symbol_image *symbols = function->image->symbols;
	const struct elf_file *file = symbols ? symbol_image_file(symbols) : NULL;
	size_t size = function->key->size ?: LONGEST_INSTRUCTION;

	if (!file || size > file->size ||
	    !disassembler_select(assembly->disassembler, file->header.e_machine))
		return NULL;

	_cleanup_free_ uint8_t *code = xmalloc(size);
	while (!symbol_image_read_code(symbols, function->key->address, code, size))
		if (function->key->size || !--size)
			return NULL;
	*ret_size = size;
	return take_ptr(code);
}

static void write_function(struct assembly *assembly, const struct listed_function *function)
{
	size_t size = 0;
	_cleanup_free_ uint8_t *code = read_code(assembly, function, &size);

	if (!code) {
		omission_add(&assembly->without_code, &assembly->listing,
			     function->image->image.path, function->values);
		return;
	}
	write_heading(assembly, function);
	write_instructions(assembly, function, code, size);
}

static int compare_places(const void *first, const void *second)
{
	const struct listed_function *a = *(const struct listed_function *const *)first;
	const struct listed_function *b = *(const struct listed_function *const *)second;

	return COMPARE(a->image, b->image) ?: COMPARE(a->key->address, b->key->address);
}

struct error *annotate_assembly(FILE *out, const struct symbol_table *table,
				const struct annotate_options *options)
{
	_cleanup_(assembly_free) struct assembly assembly = {
		.out = out,
		.listing = listing_of(table, options),
		.sources = TABLE_OF(struct opened_source),
	};
	_cleanup_vec_ VEC(const struct listed_function *) chosen = { 0 };

	struct error *err = disassembler_create(options->intel_syntax, &assembly.disassembler);
	if (err)
		return err;
	table_for_each(const struct listed_function, function, &assembly.listing.functions) {
		if (columns_reach(table->columns, function->values, table->totals,
				  table->rules->threshold))
			vec_push(&chosen, function);
	}
	if (!chosen.count)
		return symbol_table_threshold_error(table);
	if (chosen.count > MOST_BY_HEAT)
		vec_sort(&chosen, compare_places);
	for (size_t i = 0; i < chosen.count && !ferror(out); i++) {
		const struct profile_image *last = assembly.image;

		if (chosen.count > MOST_BY_HEAT && last && last != chosen.items[i]->image)
			symbol_image_release(last->symbols);
		write_function(&assembly, chosen.items[i]);
	}
	err = omission_explain(&assembly.without_code, &assembly.listing, "there is no code for",
			       "name a binary's folder with --image-path; the kernel's code is in "
			       "the vmlinux of its debug package; JIT code is not kept");
	if (err && assembly.image)
		log_error_as_warning(take_ptr(err));
	return err;
}
