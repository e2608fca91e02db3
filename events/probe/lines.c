/* Finds where source lines start: once in each function or inlined copy that has the line. */
#include "events/probe/dwarf_walk.h"
#include "events/probe/search.h"

struct seen_line {
	struct {
		void *scope;
		uint64_t line;
	} key;
};

struct line_walk {
	struct site_search *search;
	struct table seen;
};

/* One row of a line table, and the function whose line it is. */
struct line_row {
	uint64_t address; /* as in DWARF */
	const char *file;
	uint64_t line;
	struct dwarf_unit unit;
	struct dwarf_scope *scope;
	struct source_frame function;
};

/*
 * Several rows can share an address, such as that of a call and of the code inlined for it.  So of
 * the functions there, the row belongs to the one that starts last before its line.
 */
static bool find_owner(struct dwarf_source *source, struct line_row *row)
{
	struct dwarf_scope *innermost = dwarf_source_scope(source, row->address, &row->unit);

	row->scope = NULL;
	for (struct dwarf_scope *scope = innermost; scope; scope = dwarf_scope_caller(scope)) {
		struct source_frame function =
			dwarf_source_function(source, &row->unit, &scope->entry);

		if (function.function_file == row->file && function.function_line <= row->line &&
		    (!row->scope || function.function_line > row->function.function_line)) {
			row->scope = scope;
			row->function = function;
		}
	}
	if (!row->scope && innermost) {
		row->scope = innermost;
		row->function = dwarf_source_function(source, &row->unit, &innermost->entry);
	}
	return row->scope;
}

static struct probe_site *enclosing_site(struct probe_target *target, struct line_row *row)
{
	uint64_t address;

	if (row->scope->depth)
		return site_of_inlined(target, &row->unit, &row->scope->entry,
				       &scope_outermost(row->scope)->entry);
	if (!scope_start(target->dwarf, &row->scope->entry, &address) ||
	    !target_address_of_debug(target, address, &address))
		return NULL;

	struct probe_site *site = site_of_function(target, address, NULL);
	return site && site->symbol && symbol_is_fragment(site->symbol) ? NULL : site;
}

static struct probe_site *statement_site(struct probe_target *target, struct line_row *row)
{
	struct probe_site *site = NULL;
	uint64_t address;

	if (target_address_of_debug(target, row->address, &address))
		site = site_new(target, PROBE_SITE_STATEMENT, address);
	if (site) {
		site_set_scope(site, &row->unit, &row->scope->entry,
			       &scope_outermost(row->scope)->entry);
		site->file = row->file;
		site->line = (unsigned)row->line;
	}
	return site;
}

static void note_miss(struct site_search *search, uint64_t line, uint64_t wanted)
{
	if (line < wanted)
		search->line_before = MAX(search->line_before, line);
	else if (!search->line_after || line < search->line_after)
		search->line_after = line;
}

static void consider_row(struct line_walk *walk, struct line_row *row)
{
	struct site_search *search = walk->search;
	const struct site_pattern *pattern = &search->pattern;
	bool enclosing = search->flags & PROBE_FIND_ENCLOSING, added;

	if (!find_owner(search->target->dwarf, row) ||
	    !pattern_matches_name(pattern, row->function.function ? row->function.function : ""))
		return;

	uint64_t base = pattern->lines_are_relative ? row->function.function_line : 0;
	uint64_t first = base + pattern->first_line, last = base + pattern->last_line;
	bool is_inside = enclosing && row->function.function_file == row->file &&
			 row->function.function_line <= last;
	if (row->line < first || (row->line > last && !is_inside)) {
		note_miss(search, row->line, first);
		return;
	}

	struct seen_line seen = { .key = { row->scope->entry.addr, enclosing ? 0 : row->line } };
	table_insert(&walk->seen, &seen.key, &added);
	if (added)
		search_offer(search, enclosing ? enclosing_site(search->target, row)
					       : statement_site(search->target, row));
}

/* Where one inlined copy directly follows another, LLVM sees no new line and marks no statement. */
static bool marks_by_line_change(Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(root, DW_AT_producer, &attribute));

	return producer && strstr(producer, "clang");
}

static void walk_rows(struct line_walk *walk, Dwarf_Die *root)
{
	struct dwarf_source *source = walk->search->target->dwarf;
	const char *last_name = NULL, *file = NULL;
	Dwarf_Lines *lines;
	size_t count;

	if (!root->addr || dwarf_tag(root) == DW_TAG_partial_unit ||
	    dwarf_getsrclines(root, &lines, &count) != 0)
		return;

	bool by_line_change = marks_by_line_change(root);
	uint64_t statement_line = 0;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		const char *name = dwarf_linesrc(line, NULL, NULL);
		bool starts, ends;
		int number;

		if (name != last_name) {
			last_name = name;
			file = dwarf_source_path(source, root, name);
			if (file && !pattern_matches_file(&walk->search->pattern, file))
				file = NULL;
		}

		struct line_row row = { .file = file };
		if (!file || dwarf_linebeginstatement(line, &starts) ||
		    dwarf_lineendsequence(line, &ends) || ends || dwarf_lineno(line, &number) ||
		    number <= 0 || dwarf_lineaddr(line, &row.address))
			continue;
		row.line = (uint64_t)number;
		walk->search->saw_file = true;
		if (starts)
			statement_line = row.line;
		if (starts || (by_line_change && row.line == statement_line))
			consider_row(walk, &row);
	}
}

bool unit_is_of_file(struct probe_target *target, Dwarf_Die *root,
		     const struct site_pattern *pattern)
{
	const char *path =
		root->addr ? dwarf_source_path(target->dwarf, root, dwarf_diename(root)) : NULL;

	return path && pattern_matches_file(pattern, path);
}

bool search_names_kernel_units(const struct site_search *search)
{
	return search->target->kernel && search->pattern.file &&
	       ends_with(search->pattern.file, ".c");
}

/* A unit of C describes each function that it defines or inlines at its top level. */
static bool has_function(struct site_search *search, struct dwarf_unit *unit)
{
	dwarf_for_each_child(child, &unit->contents) {
		if (dwarf_tag(&child) != DW_TAG_subprogram ||
		    dwarf_hasattr(&child, DW_AT_declaration))
			continue;

		const char *name = dwarf_diename(&child);
		if (name && pattern_matches_name(&search->pattern, name))
			return true;
	}
	return false;
}

void search_lines(struct site_search *search)
{
	struct line_walk walk = { .search = search, .seen = TABLE_OF(struct seen_line) };
	struct dwarf_units *units = &search->target->dwarf->units;
	struct dwarf_unit unit;

	/* To read all of the kernel's line tables takes many seconds, and only headers need it. */
	if (search_names_kernel_units(search)) {
		for (size_t i = 0; dwarf_units_at(units, i, &unit); i++)
			if (unit_is_of_file(search->target, &unit.root, &search->pattern))
				walk_rows(&walk, &unit.root);
	} else if (search->target->kernel && !streq(search->pattern.function, "*")) {
		for (size_t i = 0; dwarf_units_at(units, i, &unit); i++)
			if (unit.contents.addr && has_function(search, &unit))
				walk_rows(&walk, &unit.root);
	}
	if (!search->saw_file)
		for (size_t i = 0; dwarf_units_at(units, i, &unit); i++)
			walk_rows(&walk, &unit.root);
	table_free(&walk.seen);
}
