#include "lib/symbol/elf_symbols.h"

#include "lib/symbol/elf_sections.h"
#include "lib/symbol/relocatable.h"

struct elf_symbol {
	const char *name;
	uint8_t info; /* st_info */
};

/* Assemblers leave local labels, and on Arm "$x" and "$d" to tell code from data. */
static bool is_assembler_mark(const char *name)
{
	return name[0] == '$' || skip_prefix(name, ".L") || skip_prefix(name, ".annobin");
}

static void add_symbol(struct elf_symbols *symbols, Elf *elf, const GElf_Sym *entry,
		       const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);
	bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t size = entry->st_size;

	if (entry->st_shndx == SHN_UNDEF || (!is_function && type != STT_NOTYPE))
		return;
	if (!is_function || !size) {
		GElf_Shdr section;

		if (entry->st_shndx >= SHN_LORESERVE || is_assembler_mark(name) ||
		    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
		    !(section.sh_flags & SHF_EXECINSTR) ||
		    entry->st_value - section.sh_addr >= section.sh_size)
			return;
		if (!size)
			size = section.sh_addr + section.sh_size - entry->st_value;
	}
	ranges_add(entry->st_size ? &symbols->sized : &symbols->labels, entry->st_value, size,
		   symbols->symbols.count);
	vec_push(&symbols->symbols, (struct elf_symbol){ name, entry->st_info });
}

bool elf_symbols_add(struct elf_symbols *symbols, Elf *elf, uint32_t type)
{
	Elf_Scn *section = elf_section_of_type(elf, type);
	struct elf_symbol_table table;
	bool sound = true, relocatable = elf_is_relocatable(elf);

	if (!section)
		return true;
	if (!elf_symbol_table_open(elf, section, &table))
		return false;
	symbols->complete |= type == SHT_SYMTAB;
	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym entry = { 0 };
		const char *name = elf_symbol_table_read(&table, i, &entry);

		if (relocatable)
			entry.st_value += elf_symbol_base(elf, &entry);
		if (name)
			add_symbol(symbols, elf, &entry, name);
		else if (entry.st_name)
			sound = false;
	}
	return sound;
}

void elf_symbols_sort(struct elf_symbols *symbols)
{
	ranges_sort(&symbols->sized);
	ranges_sort(&symbols->labels);
}

void elf_symbols_free(struct elf_symbols *symbols)
{
	vec_free(&symbols->symbols);
	vec_free(&symbols->sized);
	vec_free(&symbols->labels);
	symbols->complete = false;
}

/* How far a symbol is from being the name that callers write.  Earlier faults weigh more. */
static uint64_t obscurity(const struct elf_symbol *symbol)
{
	const char *name = symbol->name;
	size_t length = strcspn(name, "@");
	int binding = GELF_ST_BIND(symbol->info);
	const size_t faults[] = {
		skip_prefix(name, "__GI_") || skip_prefix(name, "__pfx_"),
		GELF_ST_TYPE(symbol->info) == STT_NOTYPE,
		name[length] && name[length + 1] != '@', /* a version kept for old programs */
		GELF_ST_TYPE(symbol->info) != STT_GNU_IFUNC,
		strspn(name, "_"),
		binding == STB_LOCAL,
		binding == STB_WEAK,
		length,
	};
	uint64_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		total = total << 8 | MIN(faults[i], UINT8_MAX);
	return total;
}

static bool is_better_name(const struct elf_symbol *a, const struct elf_symbol *b)
{
	uint64_t of_a = obscurity(a), of_b = obscurity(b);

	return of_a != of_b ? of_a < of_b : strcmp(a->name, b->name) < 0;
}

/* The range that starts last before address, or the best of its aliases. */
static bool find_best(const struct elf_symbols *symbols, const range_vec *ranges, uint64_t address,
		      struct function *ret)
{
	const struct elf_symbol *best = NULL;

	ranges_for_each_holding(range, ranges, address)
	{
		const struct elf_symbol *symbol = &symbols->symbols.items[range->value];

		if (best && range->start != ret->address)
			break;
		if (!best || is_better_name(symbol, best)) {
			best = symbol;
			*ret = (struct function){ symbol->name, range->start, range->size };
		}
	}
	return best && best->name[0];
}

static uint64_t next_start(const range_vec *ranges, uint64_t address)
{
	size_t next = ranges_count_up_to(ranges, address);

	return next < ranges->count ? ranges->items[next].start : UINT64_MAX;
}

bool elf_symbols_find(const struct elf_symbols *symbols, struct unwind_bounds *bounds,
		      uint64_t address, struct function *ret)
{
	if (find_best(symbols, &symbols->sized, address, ret))
		return true;

	/* A label within a function says nothing about what follows that function. */
	if (!find_best(symbols, &symbols->labels, address, ret) ||
	    ranges_find(&symbols->sized, ret->address))
		return false;

	/* Where most symbols are missing, the next one says nothing about where this one ends. */
	struct function unwound;
	if (!symbols->complete && !unwind_bounds_find(bounds, ret->address, &unwound))
		return false;

	uint64_t end = MIN(next_start(&symbols->sized, ret->address),
			   next_start(&symbols->labels, ret->address));
	uint64_t edge = unwind_bounds_next_edge(bounds, ret->address);
	ret->size = MIN(ret->size, MIN(end, edge) - ret->address);
	return address - ret->address < ret->size;
}

bool elf_symbols_find_named(const struct elf_symbols *symbols, const char *name, uint64_t likely,
			    uint64_t *ret)
{
	size_t count = 0;

	ranges_for_each_holding(range, &symbols->sized, likely)
	{
		*ret = likely;
		if (range->start == likely &&
		    streq(symbols->symbols.items[range->value].name, name))
			return true;
	}
	vec_for_each(range, &symbols->sized) {
		if (streq(symbols->symbols.items[range->value].name, name)) {
			*ret = range->start;
			count++;
		}
	}
	return count == 1;
}
