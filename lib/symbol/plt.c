#include "lib/symbol/plt.h"

#include "lib/base/table.h"
#include "lib/symbol/elf_sections.h"
#include "lib/symbol/stubs.h"

struct plt_section {
	uint64_t address;
	struct cursor code;
};

/* How the loader fills a slot of the global offset table. */
struct slot {
	uint64_t key; /* its address */
	const char *callee;
	uint64_t resolver;
};

struct plt {
	const struct elf_file *file;
	const struct stub_reader *reader;
	VEC(struct plt_section) sections;
	struct table slots;
	bool lazy_slots_read, other_slots_read;
};

struct plt *plt_open(const struct elf_file *file)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct plt *plt = xcalloc(1, sizeof(*plt));

	plt->file = file;
	plt->reader = stub_reader_for(file);
	plt->slots = TABLE_OF(struct slot);
	for (size_t i = 0; plt->reader && i < ARRAY_SIZE(names); i++) {
		GElf_Shdr header;
		const Elf_Data *data = elf_file_section_data(file, names[i], &header);

		if (data)
			vec_push(&plt->sections,
				 (struct plt_section){ header.sh_addr,
						       cursor_of(data->d_buf, data->d_size) });
	}
	return plt;
}

void plt_close(struct plt *plt)
{
	if (!plt)
		return;
	vec_free(&plt->sections);
	table_free(&plt->slots);
	free(plt);
}

static bool read_relocation(Elf_Data *entries, int index, GElf_Rela *ret)
{
	GElf_Rel plain;

	if (entries->d_type != ELF_T_REL)
		return gelf_getrela(entries, index, ret);
	if (!gelf_getrel(entries, index, &plain))
		return false;
	*ret = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static void read_slots(struct plt *plt, const char *section)
{
	Elf *elf = plt->file->elf;
	GElf_Shdr header;
	GElf_Rela entry;
	struct elf_symbol_table symbols = { 0 };
	Elf_Data *entries = elf_getdata(elf_file_section(plt->file, section, &header), NULL);

	if (!entries)
		return;
	elf_symbol_table_open(elf, elf_getscn(elf, header.sh_link), &symbols);
	for (int i = 0; read_relocation(entries, i, &entry); i++) {
		uint32_t type = GELF_R_TYPE(entry.r_info);
		struct slot slot = { .key = entry.r_offset };
		GElf_Sym symbol;

		if (type == plt->reader->jump_slot || type == plt->reader->global_data)
			slot.callee =
				elf_symbol_table_read(&symbols, GELF_R_SYM(entry.r_info), &symbol);
		else if (type == plt->reader->indirect && entries->d_type == ELF_T_REL)
			elf_file_read(plt->file, entry.r_offset, &slot.resolver, 4);
		else if (type == plt->reader->indirect)
			slot.resolver = (uint64_t)entry.r_addend;
		if (slot.callee || slot.resolver)
			*(struct slot *)table_insert(&plt->slots, &slot.key, NULL) = slot;
	}
}

/* The other relocations can run to megabytes, and few entries need them. */
static const struct slot *find_slot(struct plt *plt, uint64_t address)
{
	if (!plt->lazy_slots_read) {
		plt->lazy_slots_read = true;
		read_slots(plt, ".rela.plt");
		read_slots(plt, ".rel.plt");
	}
	if (!plt->other_slots_read && !table_find(&plt->slots, &address)) {
		plt->other_slots_read = true;
		read_slots(plt, ".rela.dyn");
		read_slots(plt, ".rel.dyn");
	}
	return table_find(&plt->slots, &address);
}

/* Linkers differ in the size of entries, so try each start from which one could reach here. */
static bool find_in_section(struct plt *plt, const struct plt_section *section, uint64_t offset,
			    struct plt_entry *ret)
{
	size_t step = plt->reader->alignment;

	for (uint64_t start = offset >= LONGEST_STUB ? ALIGN_UP(offset - LONGEST_STUB, step) : 0;
	     start <= offset; start += step) {
		uint64_t address = section->address + start, slot_address;
		size_t size;

		if (!plt->reader->read_plt_entry(plt->file, cursor_from(section->code, start),
						 address, &slot_address, &size) ||
		    offset - start >= size)
			continue;

		const struct slot *slot = find_slot(plt, slot_address);
		if (slot) {
			*ret = (struct plt_entry){ address, size, slot->callee, slot->resolver };
			return true;
		}
	}
	return false;
}

bool plt_find(struct plt *plt, uint64_t address, struct plt_entry *ret)
{
	vec_for_each(section, &plt->sections)
		if (address - section->address < section->code.left)
			return find_in_section(plt, section, address - section->address, ret);
	return false;
}
