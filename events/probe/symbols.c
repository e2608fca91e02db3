/* A target's symbols, with all the names of each address. */
#include "events/probe/internal.h"
#include "lib/symbol/elf_sections.h"

static bool is_code(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;
	unsigned type = GELF_ST_TYPE(symbol->st_info);

	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;

	/* A function in assembly may have no type. */
	return type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) == STB_GLOBAL &&
	       gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) &&
	       header.sh_flags & SHF_EXECINSTR &&
	       symbol->st_value - header.sh_addr < header.sh_size;
}

static bool add_table(struct probe_target *target, Elf *elf, uint32_t type)
{
	struct elf_symbol_table table;
	Elf_Scn *section = elf_section_of_type(elf, type);
	GElf_Sym entry;

	if (!section || !elf_symbol_table_open(elf, section, &table))
		return false;
	for (size_t i = 0; i < table.count; i++) {
		const char *name = elf_symbol_table_read(&table, i, &entry);
		if (!name || !name[0] || name[0] == '$' || entry.st_shndx == SHN_UNDEF ||
		    entry.st_shndx == SHN_ABS || GELF_ST_TYPE(entry.st_info) == STT_TLS)
			continue;

		const char *version = strchr(name, '@');
		struct target_symbol symbol = {
			.name = version ? arena_copy(&target->arena, name, (size_t)(version - name))
					: name,
			.address = entry.st_value,
			.size = entry.st_size,
			.is_code = is_code(elf, &entry),
			.is_ifunc = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
			.is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
		};
		target_symbol_vec *list = symbol.is_code ? &target->functions : &target->objects;
		vec_push(list, symbol);
	}
	return true;
}

static int compare_symbols(const void *first, const void *second)
{
	const struct target_symbol *a = first, *b = second;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->is_ifunc != b->is_ifunc)
		return COMPARE(a->is_ifunc, b->is_ifunc);
	if (a->is_global != b->is_global)
		return COMPARE(b->is_global, a->is_global);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (strlen(a->name) != strlen(b->name))
		return COMPARE(strlen(a->name), strlen(b->name));
	return strcmp(a->name, b->name);
}

void target_sort_functions(struct probe_target *target)
{
	target_symbol_vec *functions = &target->functions;
	uint64_t next = 0;

	vec_sort(functions, compare_symbols);
	for (size_t i = functions->count; i--;) {
		struct target_symbol *symbol = &functions->items[i];

		if (i + 1 < functions->count && symbol[1].address != symbol->address)
			next = symbol[1].address;
		/* The kernel gives no sizes. */
		if (target->kernel)
			symbol->size = next ? next - symbol->address : KIB(4);
	}
	target->symbols_read = true;
}

const target_symbol_vec *target_functions(struct probe_target *target)
{
	if (target->kernel)
		kernel_read_symbols(target);
	if (!target->symbols_read) {
		target->has_symtab =
			add_table(target, target->own.file->elf, SHT_SYMTAB) ||
			add_table(target, target_debug_file(target)->file->elf, SHT_SYMTAB);
		add_table(target, target->own.file->elf, SHT_DYNSYM);
		target_sort_functions(target);
	}
	return &target->functions;
}

const struct target_symbol *target_function_at(struct probe_target *target, uint64_t address)
{
	const target_symbol_vec *functions = target_functions(target);
	size_t before = vec_count_up_to(functions, address, address);

	if (!before)
		return NULL;

	const struct target_symbol *symbol = &functions->items[before - 1];
	while (symbol > functions->items && symbol[-1].address == symbol->address)
		symbol--;
	return address - symbol->address < MAX(symbol->size, 1) ? symbol : NULL;
}

const struct target_symbol *target_symbol_named(struct probe_target *target, const char *name)
{
	const target_symbol_vec *lists[] = { target_functions(target), &target->objects };
	const struct target_symbol *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		vec_for_each(symbol, lists[i]) {
			if (!streq(symbol->name, name))
				continue;
			if (found && found->address != symbol->address)
				return NULL;
			found = symbol;
		}
	}
	return found;
}
