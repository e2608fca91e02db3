/* Makes the site at an address. */
#include <inttypes.h>

#include "events/probe/dwarf_walk.h"
#include "events/probe/instructions.h"
#include "events/probe/search.h"

static bool is_executable(const struct elf_file *file, uint64_t address)
{
	vec_for_each(segment, &file->segments)
		if (segment->executable && address - segment->elf_addr < segment->file_size)
			return true;
	return false;
}

/* False if address is not in the target's code. */
static bool place_at(struct probe_target *target, uint64_t address, struct probe_place *ret)
{
	*ret = (struct probe_place){ .address = address };
	if (!target->kernel)
		return is_executable(target->own.file, address) &&
		       elf_file_offset_of_addr(target->own.file, address, &ret->file_off);

	const struct target_symbol *symbol = target_function_at(target, address);
	if (!symbol)
		return false;
	ret->offset = address - symbol->address;
	if (kernel_name_is_unique(target, symbol->name) || kernel_hides_addresses(target))
		ret->symbol = symbol->name;
	return true;
}

static void set_name(struct probe_site *site, const char *symbol)
{
	_cleanup_free_ char *name = source_name_of(symbol);

	site->function = arena_strdup(&site->target->arena, name);
}

struct probe_site *site_new(struct probe_target *target, enum probe_site_kind kind,
			    uint64_t address)
{
	const struct target_symbol *symbol = target_function_at(target, address);
	struct probe_place place;

	if (!place_at(target, address, &place))
		return NULL;

	struct probe_site *site = arena_alloc(&target->arena, sizeof(*site));
	*site = (struct probe_site){ .target = target,
				     .kind = kind,
				     .place = place,
				     .details =
					     arena_alloc(&target->arena, sizeof(*site->details)) };
	if (symbol) {
		site->symbol = symbol->name;
		site->details->at_entry =
			symbol->address == address && !symbol_is_fragment(symbol->name);
		set_name(site, symbol->name);
	} else {
		site->function = target_format(target, "0x%" PRIx64, address);
	}
	return site;
}

bool scope_start(struct dwarf_source *source, Dwarf_Die *scope, uint64_t *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, end;
	Dwarf_Word distance = 0;

	if (dwarf_formaddr(dwarf_attr(scope, DW_AT_entry_pc, &attribute), ret) != 0) {
		if (dwarf_lowpc(scope, ret) != 0 && dwarf_ranges(scope, 0, &base, ret, &end) <= 0)
			return false;
		if (dwarf_formudata(dwarf_attr(scope, DW_AT_entry_pc, &attribute), &distance) == 0)
			*ret += distance;
	}
	return ranges_find(&source->units.code, *ret);
}

struct dwarf_scope *scope_outermost(struct dwarf_scope *scope)
{
	while (scope->depth)
		scope = dwarf_scope_caller(scope);
	return scope;
}

void site_set_scope(struct probe_site *site, const struct dwarf_unit *unit, Dwarf_Die *scope,
		    Dwarf_Die *frame)
{
	struct source_frame declared = dwarf_source_function(site->target->dwarf, unit, scope);
	struct site_details *details = site->details;

	details->has_scope = true;
	details->unit = *unit;
	details->scope = *scope;
	details->frame = *frame;
	details->call_position = dwarf_number(scope, DW_AT_call_line, 0) << 32 |
				 dwarf_number(scope, DW_AT_call_column, 0);
	site->file = declared.function_file;
	site->line = declared.function_line;
	if (declared.function)
		set_name(site, declared.function);
}

static struct dwarf_scope *innermost_scope(struct probe_target *target, uint64_t address,
					   struct dwarf_unit *ret_unit)
{
	if (!target_dwarf(target))
		return NULL;
	return dwarf_source_scope(target->dwarf, target_debug_address(target, address), ret_unit);
}

static void take_line_of_code(struct probe_site *site)
{
	_cleanup_vec_ frame_vec frames = { 0 };

	dwarf_source_frames(site->target->dwarf,
			    target_debug_address(site->target, site->place.address), &frames);
	if (frames.count) {
		site->file = vec_last(&frames)->file;
		site->line = vec_last(&frames)->line;
	}
}

struct probe_site *site_of_function(struct probe_target *target, uint64_t address,
				    const char *symbol)
{
	struct probe_site *site = site_new(target, PROBE_SITE_ENTRY, address);
	struct dwarf_unit unit;
	uint64_t start;

	if (!site)
		return NULL;
	site->entry = site->place;
	site->details->at_entry = true;

	struct dwarf_scope *scope = innermost_scope(target, address, &unit);
	Dwarf_Die *function = scope ? &scope_outermost(scope)->entry : NULL;
	if (function && scope_start(target->dwarf, function, &start) &&
	    start == target_debug_address(target, address))
		site_set_scope(site, &unit, function, function);
	if (site->file && !site->line) /* older versions of Go give none */
		take_line_of_code(site);
	if (symbol)
		set_name(site, symbol);
	return site;
}

struct probe_site *site_of_address(struct probe_target *target, uint64_t address)
{
	struct probe_site *site = site_new(target, PROBE_SITE_STATEMENT, address);
	struct dwarf_unit unit;

	if (!site || site->details->at_entry)
		return site_of_function(target, address, NULL);

	struct dwarf_scope *scope = innermost_scope(target, address, &unit);
	if (scope) {
		site_set_scope(site, &unit, &scope->entry, &scope_outermost(scope)->entry);
		take_line_of_code(site);
	}
	return site;
}

/* clang marks the end of the prologue; with gcc it is the function's second row of lines. */
static uint64_t prologue_end(struct site_details *details, uint64_t start)
{
	uint64_t second = 0;
	Dwarf_Lines *lines;
	Dwarf_Addr address;
	size_t count, low = 0;
	bool is_marked;

	if (dwarf_getsrclines(&details->unit.root, &lines, &count) != 0)
		return 0;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		dwarf_lineaddr(dwarf_onesrcline(lines, middle), &address);
		if (address <= start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count; low++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, low);

		if (dwarf_lineaddr(line, &address) != 0 ||
		    dwarf_haspc(&details->frame, address) != 1)
			break;
		if (dwarf_lineprologueend(line, &is_marked) == 0 && is_marked)
			return address;
		second = second ? second : address;
	}
	return second;
}

/* If the body starts with a loop, a probe there would count its rounds and not the calls. */
static bool is_loop_start(struct probe_target *target, uint64_t address)
{
	const struct target_symbol *function = target_function_at(target, address);
	if (!function || function->size > MIB(16))
		return true;

	_cleanup_free_ uint8_t *bytes = xmalloc(function->size + 1);
	struct code_bytes code = { .bytes = bytes,
				   .size = function->size,
				   .address = function->address,
				   .machine = target->own.file->header.e_machine };
	return !elf_file_read(target->own.file, code.address, bytes, code.size) ||
	       code_loops_to(&code, address);
}

bool probe_entry_starts_loop(const struct probe_site *site)
{
	if (site->target->kernel || site->kind != PROBE_SITE_ENTRY)
		return false;

	const struct target_symbol *function =
		target_function_at(site->target, site->entry.address);
	return function && function->size <= MIB(16) &&
	       is_loop_start(site->target, site->entry.address);
}

void site_choose_place(struct probe_site *site)
{
	struct probe_place place;

	if (site->target->kernel || !site->details->has_scope || !parameters_need_prologue(site))
		return;

	uint64_t body = prologue_end(site->details, site->entry.address);
	if (body && !is_loop_start(site->target, body) && place_at(site->target, body, &place)) {
		site->place = place;
		site->details->at_entry = false;
	}
}
