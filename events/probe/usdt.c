/* USDT probes, from the notes that <sys/sdt.h> leaves in a file. */
#include <fnmatch.h>

#include "events/probe/location.h"
#include "events/probe/operand.h"
#include "events/probe/recipe.h"
#include "events/probe/search.h"
#include "events/probe/type_record.h"

enum {
	NOTE_TYPE_USDT = 3,
	MOST_PROBES_SHOWN = 12,
};

struct usdt_note {
	uint64_t address, semaphore;
	const char *provider, *name, *operands;
};

typedef VEC(struct usdt_note) usdt_note_vec;

static const char *take_string(struct cursor *data)
{
	const char *text = cursor_string_at(*data, 0);

	cursor_take(data, text ? strlen(text) + 1 : data->left + 1);
	return text;
}

/* A note has the address that .stapsdt.base had, which shows whether prelink has moved the file. */
static void read_note(const struct elf_file *file, struct cursor data, usdt_note_vec *notes)
{
	size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	struct usdt_note note = { .address = cursor_unsigned(&data, word) };
	uint64_t base = cursor_unsigned(&data, word);
	GElf_Shdr header;

	note.semaphore = cursor_unsigned(&data, word);
	note.provider = take_string(&data);
	note.name = take_string(&data);
	note.operands = take_string(&data);

	/* The linker leaves 0 for a site in code that it has discarded. */
	if (data.failed || !note.operands || !note.address)
		return;
	if (base && elf_file_section(file, ".stapsdt.base", &header)) {
		note.address += header.sh_addr - base;
		note.semaphore += note.semaphore ? header.sh_addr - base : 0;
	}
	vec_push(notes, note);
}

static int compare_notes(const void *a, const void *b)
{
	return COMPARE(((const struct usdt_note *)a)->address,
		       ((const struct usdt_note *)b)->address);
}

static void read_notes(const struct elf_file *file, usdt_note_vec *notes)
{
	GElf_Shdr section;
	Elf_Data *data = elf_getdata(elf_file_section(file, ".note.stapsdt", &section), NULL);
	size_t name, contents;
	GElf_Nhdr header;

	for (size_t at = 0;
	     data && data->d_buf && (at = gelf_getnote(data, at, &header, &name, &contents));)
		if (header.n_type == NOTE_TYPE_USDT)
			read_note(file,
				  cursor_of((const char *)data->d_buf + contents, header.n_descsz),
				  notes);
	vec_sort(notes, compare_notes);
}

/* With "__" for each dash, as the notes mostly have it.  The caller frees it. */
static char *without_dashes(const char *name)
{
	char *text = xstrdup("");

	for (bool in_brackets = false; *name; name++) {
		in_brackets = *name == '[' || (in_brackets && *name != ']');
		if (*name == '-' && !in_brackets)
			append_format(&text, "__");
		else
			append_format(&text, "%c", *name);
	}
	return text;
}

static bool matches(const char *pattern, const char *name)
{
	_cleanup_free_ char *plain_pattern = without_dashes(pattern),
			    *plain_name = without_dashes(name);

	return fnmatch(plain_pattern, plain_name, 0) == 0;
}

static struct error *add_site(struct probe_target *target, const struct usdt_note *note,
			      probe_site_vec *sites)
{
	_cleanup_(string_vec_free) string_vec operands = { 0 };
	struct probe_site *site = site_new(target, PROBE_SITE_USDT, note->address);

	if (!site)
		return NULL;
	if (note->semaphore &&
	    !elf_file_offset_of_addr(target->own.file, note->semaphore, &site->semaphore_off))
		return error_hint(
			error_new(
				"the semaphore of %s:%s has no place in %s, so the kernel cannot set it",
				note->provider, note->name, target->label),
			"define it in the section .probes, as 'sonde usdt -G' does");
	operands_split(note->operands, &operands);
	site->provider = note->provider;
	site->name = note->name;
	site->operand_count = (unsigned)operands.count;
	site->details->operands = note->operands;
	vec_push(sites, site);
	return NULL;
}

static struct error *lack_of_probe(struct probe_target *target, const usdt_note_vec *notes,
				   const char *provider, const char *name)
{
	_cleanup_(strset_free) struct strset known = { 0 };
	const char *typed = provider ? target_format(target, "%s:%s", provider, name) : name;
	struct suggestion suggestion = { .typed = typed };

	if (!notes->count)
		return error_hint(
			error_new("%s has no USDT probes", target->label),
			"they may be in one of its libraries, or it was built without them");
	vec_for_each(note, notes) {
		const char *full = strset_intern(
			&known, target_format(target, "%s:%s", note->provider, note->name));

		suggestion_offer(&suggestion, provider ? full : note->name);
	}

	_cleanup_free_ char *list = strset_summary(&known, MOST_PROBES_SHOWN);
	return error_hint(suggestion_hint(&suggestion, error_new("%s has no USDT probe '%s'",
								 target->label, typed)),
			  "it has %s", list);
}

struct error *probe_find_usdt(struct probe_target *target, const char *provider, const char *name,
			      probe_site_vec *sites)
{
	_cleanup_vec_ usdt_note_vec notes = { 0 };
	size_t before = sites->count;

	if (!target->kernel)
		read_notes(target->own.file, &notes);
	vec_for_each(note, &notes) {
		if ((provider && !matches(provider, note->provider)) || !matches(name, note->name))
			continue;

		struct error *err = add_site(target, note, sites);
		if (err)
			return err;
	}
	return sites->count > before ? NULL
				     : not_found(lack_of_probe(target, &notes, provider, name));
}

static const char *add_symbol(const struct probe_site *site, struct operand *operand)
{
	const struct target_symbol *symbol = target_symbol_named(site->target, operand->symbol);
	struct probe_fetch *recipe = &operand->recipe;

	if (!symbol)
		return target_format(site->target,
				     "is at the symbol %s, which is stripped or not unique",
				     operand->symbol);
	if (operand->symbol_use == SYMBOL_LOW_12_BITS) {
		recipe->addend = (int64_t)((symbol->address + (uint64_t)recipe->addend) & 0xfff);
	} else if (recipe->origin == PROBE_FROM_CONSTANT) {
		recipe->origin = PROBE_FROM_IMAGE;
		recipe_add(recipe, symbol->address - site->place.address);
	} else {
		recipe_add(recipe, symbol->address);
	}
	return NULL;
}

void usdt_variables(const struct probe_site *site, probe_variable_vec *variables)
{
	_cleanup_(string_vec_free) string_vec texts = { 0 };
	struct probe_target *target = site->target;

	operands_split(site->details->operands, &texts);
	vec_for_each(text, &texts) {
		struct operand operand;
		const char *problem =
			operand_parse(*text, target->own.file->header.e_machine, &operand);
		const struct probe_type *type =
			operand.is_float
				? &type_new(target, PROBE_TYPE_FLOAT,
					    operand.size == 4 ? "float" : "double", operand.size)
					   ->type
				: probe_type_integer(target, operand.size, operand.is_signed);

		if (!problem && operand.symbol_use)
			problem = add_symbol(site, &operand);
		vec_push(variables,
			 (struct probe_variable){
				 .name = target_format(target, "arg%zu", variables->count + 1),
				 .type = type,
				 .is_parameter = true,
				 .problem =
					 problem ? target_format(target, "(%s) %s", *text, problem)
						 : NULL,
				 .value = { .type = type,
					    .recipe = operand.recipe,
					    .in_memory = operand.in_memory,
					    .bit_offset = operand.bit_offset },
			 });
	}
}
