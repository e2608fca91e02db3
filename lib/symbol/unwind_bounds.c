#include "lib/symbol/unwind_bounds.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/base/cursor.h"
#include "lib/symbol/ranges.h"

/* A row of the search table in .eh_frame_hdr.  Both members count from that section's start. */
struct index_row {
	int32_t function, entry;
};

struct unwind_bounds {
	const struct elf_file *file;
	Elf_Data *entries; /* .eh_frame */
	uint64_t entries_address;

	struct cursor index; /* the linker's sorted rows */
	size_t index_count;
	uint64_t index_address;
	range_vec functions; /* in place of those rows, where the linker wrote none */

	/* Nearly all entries share one CIE. */
	Dwarf_Off last_cie;
	int last_encoding;
};

static size_t encoded_size(const struct unwind_bounds *bounds, int encoding)
{
	switch (encoding & 7) {
	case DW_EH_PE_absptr:
		return bounds->file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	case DW_EH_PE_udata2:
		return 2;
	case DW_EH_PE_udata4:
		return 4;
	default:
		return 8;
	}
}

static bool read_entry(const struct unwind_bounds *bounds, Dwarf_Off offset, Dwarf_Off *next,
		       Dwarf_CFI_Entry *ret)
{
	return offset < bounds->entries->d_size &&
	       dwarf_next_cfi(bounds->file->header.e_ident, bounds->entries, true, offset, next,
			      ret) == 0;
}

/* How the entries that use a CIE write addresses, or -1. */
static int read_address_encoding(const struct unwind_bounds *bounds, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!read_entry(bounds, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return -1;
	if (entry.cie.augmentation[0] != 'z')
		return DW_EH_PE_absptr;

	struct cursor data =
		cursor_of(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation + 1; *letter; letter++) {
		if (!strchr("LPR", *letter))
			continue;

		int encoding = (int)cursor_unsigned(&data, 1);
		if (*letter == 'R')
			return data.failed ? -1 : encoding;
		if (*letter == 'P')
			cursor_take(&data, encoded_size(bounds, encoding));
	}
	return DW_EH_PE_absptr;
}

static bool read_function(struct unwind_bounds *bounds, const Dwarf_CFI_Entry *entry,
			  struct function *ret)
{
	if (dwarf_cfi_cie_p(entry) || entry->fde.end < entry->fde.start)
		return false;
	if (bounds->last_encoding < 0 || entry->fde.CIE_pointer != bounds->last_cie) {
		bounds->last_cie = entry->fde.CIE_pointer;
		bounds->last_encoding = read_address_encoding(bounds, bounds->last_cie);
	}

	int encoding = bounds->last_encoding;
	if (encoding < 0)
		return false;

	struct cursor data = cursor_of(entry->fde.start, entry->fde.end - entry->fde.start);
	size_t size = encoded_size(bounds, encoding);
	uint64_t start = encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(&data, size)
						    : cursor_unsigned(&data, size);
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += bounds->entries_address +
			 (entry->fde.start - (const uint8_t *)bounds->entries->d_buf);
	*ret = (struct function){ .address = start, .size = cursor_unsigned(&data, size) };
	return !data.failed;
}

static bool read_index(struct unwind_bounds *bounds)
{
	static const uint8_t usual_start[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					       DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	GElf_Shdr header;
	Elf_Data *section = elf_file_section_data(bounds->file, ".eh_frame_hdr", &header);
	if (!section)
		return false;

	struct cursor data = cursor_of(section->d_buf, section->d_size);
	const uint8_t *start = cursor_take(&data, sizeof(usual_start) + sizeof(int32_t));
	size_t count = cursor_unsigned(&data, 4);
	if (data.failed || memcmp(start, usual_start, sizeof(usual_start)) != 0 ||
	    count > data.left / sizeof(struct index_row))
		return false;
	bounds->index = data;
	bounds->index_count = count;
	bounds->index_address = header.sh_addr;
	return count > 0;
}

static void read_every_function(struct unwind_bounds *bounds)
{
	Dwarf_CFI_Entry entry;
	struct function function;

	for (Dwarf_Off at = 0, next; read_entry(bounds, at, &next, &entry) && next > at; at = next)
		if (read_function(bounds, &entry, &function))
			ranges_add(&bounds->functions, function.address, function.size, 0);
	ranges_sort(&bounds->functions);
}

struct unwind_bounds *unwind_bounds_open(const struct elf_file *file)
{
	struct unwind_bounds *bounds = xcalloc(1, sizeof(*bounds));
	GElf_Shdr header;

	bounds->file = file;
	bounds->last_encoding = -1;
	bounds->entries = elf_file_section_data(file, ".eh_frame", &header);
	if (!bounds->entries)
		return bounds;
	bounds->entries_address = header.sh_addr;
	if (!read_index(bounds))
		read_every_function(bounds);
	return bounds;
}

void unwind_bounds_close(struct unwind_bounds *bounds)
{
	if (!bounds)
		return;
	vec_free(&bounds->functions);
	free(bounds);
}

static struct index_row index_row(const struct unwind_bounds *bounds, size_t number)
{
	struct index_row row;

	memcpy(&row, bounds->index.at + number * sizeof(row), sizeof(row));
	return row;
}

/* How many functions start at or before address. */
static size_t count_up_to(const struct unwind_bounds *bounds, uint64_t address)
{
	size_t low = 0, high = bounds->index_count;

	if (!high)
		return ranges_count_up_to(&bounds->functions, address);
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (bounds->index_address + index_row(bounds, middle).function <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Functions are numbered in order of address. */
static bool function_at(struct unwind_bounds *bounds, size_t number, struct function *ret)
{
	if (number < bounds->functions.count) {
		const struct range *range = &bounds->functions.items[number];

		*ret = (struct function){ .address = range->start, .size = range->size };
		return true;
	}
	if (number >= bounds->index_count)
		return false;

	uint64_t entry_address = bounds->index_address + index_row(bounds, number).entry;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	return read_entry(bounds, entry_address - bounds->entries_address, &next, &entry) &&
	       read_function(bounds, &entry, ret);
}

bool unwind_bounds_find(struct unwind_bounds *bounds, uint64_t address, struct function *ret)
{
	size_t count = count_up_to(bounds, address);

	return count && function_at(bounds, count - 1, ret) && address - ret->address < ret->size;
}

uint64_t unwind_bounds_next_edge(struct unwind_bounds *bounds, uint64_t address)
{
	struct function function;

	if (unwind_bounds_find(bounds, address, &function))
		return function.address + function.size;
	if (function_at(bounds, count_up_to(bounds, address), &function))
		return function.address;
	return UINT64_MAX;
}
