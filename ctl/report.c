/* sonde report, and opreport. */
#include "ctl/commands.h"
#include "ctl/view_options.h"
#include "lib/base/log.h"
#include "report/text/views.h"

enum {
	KEY_INCLUSIVE = KEY_AFTER_VIEW_OPTIONS,
	KEY_QUALITY,
	KEY_WAITS,
};

static const struct cli_option options[] = {
	{ "symbols", 'l', NULL, "list functions, not images" },
	{ "details", 'd', NULL, "also list each address that has samples" },
	{ "callgraph", 'c', NULL, "show each function's callers and callees" },
	{ "inclusive", KEY_INCLUSIVE, NULL, "add each function's samples with its callees'" },
	{ "quality", KEY_QUALITY, NULL,
	  "show how good each image's names and stacks are, and the fix" },
	{ "waits", KEY_WAITS, NULL, "show what off-cpu time waited for, and who ended the waits" },
	{ "debug-info", 'g', NULL, "add source files and lines" },
	{ "show-address", 'w', NULL, "add addresses" },
	{ "accumulated", 'a', NULL, "add running totals" },
	{ "sort", 's', "KEYS", "by sample, image, app-name, symbol, debug, vma or inclusive" },
	{ "reverse-sort", 'r', NULL, "reverse the order" },
	VIEW_OPTION_ROWS,
	{ "long-filenames", 'f', NULL, "show whole paths" },
	{ "no-header", 'n', NULL, "leave out the header and the titles" },
	{ "global-percent", '%', NULL, "give nested rows as shares of the whole profile" },
	{ "xml", 'X', NULL, "write XML" },
	{ "output-file", 'o', "FILE", "write there" },
	PROFILE_FROM_OPTION,
	{ 0 },
};

struct settings {
	struct view_options view;
	struct text_style style;
	bool symbols, xml, quality, waits;
	bool has_threshold;
	const char *output;
};

static void settings_free(struct settings *settings)
{
	view_options_free(&settings->view);
}

static struct error *parse_sort(const struct cli_arg *arg, struct symbol_rules *rules)
{
	static const char *const keys[ORDER_COUNT + 1] = {
		[ORDER_SAMPLE] = "sample",	  [ORDER_IMAGE] = "image",
		[ORDER_APPLICATION] = "app-name", [ORDER_SYMBOL] = "symbol",
		[ORDER_DEBUG] = "debug",	  [ORDER_ADDRESS] = "vma",
		[ORDER_INCLUSIVE] = "inclusive",
	};
	_cleanup_vec_ choice_vec choices = { 0 };
	struct error *err = view_options_choices(arg, keys, &choices);

	vec_for_each(choice, &choices)
		vec_push(&rules->order, *choice);
	return err;
}

static struct error *apply(const struct cli_arg *arg, struct settings *settings)
{
	struct symbol_rules *rules = &settings->view.symbols;
	struct text_style *style = &settings->style;
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{ 'l', &settings->symbols },
		{ 'd', &rules->addresses },
		{ 'c', &rules->arcs },
		{ KEY_INCLUSIVE, &rules->inclusive },
		{ KEY_QUALITY, &settings->quality },
		{ KEY_WAITS, &settings->waits },
		{ 't', &settings->has_threshold },
		{ 'g', &style->debug_info },
		{ 'w', &style->show_address },
		{ 'a', &style->accumulated },
		{ 'r', &rules->reverse },
		{ 'f', &style->long_filenames },
		{ 'n', &style->no_header },
		{ '%', &style->global_percent },
		{ 'X', &settings->xml },
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		*flags[i].flag |= flags[i].key == arg->key;
	if (arg->key == 'o')
		settings->output = arg->value;
	return arg->key == 's' ? parse_sort(arg, rules) : NULL;
}

static bool sorts_by(const struct symbol_rules *rules, enum symbol_order wanted)
{
	vec_for_each(key, &rules->order) {
		if (*key == wanted)
			return true;
	}
	return false;
}

static bool is_about_symbols(const struct settings *settings)
{
	const struct symbol_rules *rules = &settings->view.symbols;
	const struct text_style *style = &settings->style;

	return style->difference || style->show_address || style->debug_info ||
	       style->accumulated || rules->included.count || rules->excluded.count ||
	       sorts_by(rules, ORDER_ADDRESS);
}

/* NULL if the flags go together. */
static const char *find_conflict(const struct settings *settings)
{
	const struct symbol_rules *rules = &settings->view.symbols;
	const struct text_style *style = &settings->style;
	bool nested = rules->addresses || rules->arcs;

	if (settings->waits)
		return settings->symbols || settings->quality || style->difference
			       ? "--waits is a view of its own, without symbols, --quality or differences"
			       : NULL;
	if (settings->quality && settings->symbols)
		return "--quality is a table of its own, without symbols or differences";
	if (!settings->symbols && is_about_symbols(settings))
		return "a difference, -w, -g, -a, -i, -e and --sort=vma need --symbols";
	if (rules->addresses && rules->arcs)
		return "--callgraph cannot be used with --details";
	if (style->difference && (nested || settings->xml || rules->inclusive))
		return "a difference cannot be shown with --callgraph, --details, --inclusive or --xml";
	if (rules->inclusive && (nested || settings->xml))
		return "--inclusive cannot be used with --callgraph, --details or --xml";
	if (settings->xml && (style->accumulated || style->global_percent))
		return "--xml cannot be used with --accumulated or --global-percent";
	if (settings->symbols && style->global_percent && !nested)
		return "--global-percent with --symbols needs --details or --callgraph";
	return NULL;
}

static void draw_conclusions(struct settings *settings, bool compat)
{
	struct profile_request *request = &settings->view.profile.request;
	struct symbol_rules *rules = &settings->view.symbols;

	settings->style.difference = settings->view.profile.is_difference;
	settings->style.show_address |= rules->addresses;
	settings->view.columns.many_axes = settings->xml;
	rules->inclusive |= sorts_by(rules, ORDER_INCLUSIVE);
	if (rules->inclusive && !rules->order.count)
		vec_push(&rules->order, ORDER_INCLUSIVE);
	/* Where opreport asks for -l, sonde supplies it. */
	settings->symbols |= rules->addresses || rules->arcs || rules->inclusive || settings->xml ||
			     (!compat && !settings->waits && is_about_symbols(settings));

	request->keep = PROFILE_CPUS;
	if (rules->arcs || rules->inclusive || settings->quality || settings->waits) {
		request->keep |= PROFILE_CALLERS;
		/* A program's stacks run through libraries and the kernel. */
		request->as_recorded = false;
	}
	if (settings->style.debug_info || sorts_by(rules, ORDER_DEBUG))
		request->keep |= PROFILE_LINES;
	if (settings->waits) {
		request->keep |= PROFILE_WAITS | PROFILE_INLINES;
		rules->threshold = settings->has_threshold ? rules->threshold : 1;
	} else if (!settings->symbols && !settings->quality)
		request->keep |= PROFILE_NO_NAMES;
}

static struct error *parse(const struct cli *cli, struct settings *settings)
{
	struct error *err = view_options_parse(cli, &settings->view);

	for (size_t i = 0; !err && i < cli->options.count; i++)
		err = apply(&cli->options.items[i], settings);
	if (err)
		return err;
	draw_conclusions(settings, cli->compat);

	const char *conflict = find_conflict(settings);
	return conflict ? view_options_refuse(cli, conflict) : NULL;
}

/* The profile of a report, or one of the two of a difference. */
struct side {
	struct profile *profile;
	struct columns columns;
	struct symbol_table table;
};

static void side_free(struct side *side)
{
	symbol_table_free(&side->table);
	columns_free(&side->columns);
	profile_destroy(side->profile);
}

static void warn(const struct settings *settings, const struct profile *profile)
{
	bool with_callers = settings->view.profile.request.keep & PROFILE_CALLERS;
	uint64_t cut = profile_samples_cut(profile);

	/* A flat report is right in any case, so there a few cut stacks are not worth a line. */
	profile_warn(profile, with_callers || cut * 100 >= profile_sample_count(profile));
	if (with_callers && profile->endings[STACK_NOT_RECORDED])
		log_warning("samples were recorded without their callers: use "
			    "'sonde ctl --callgraph=DEPTH', or leave out --no-callgraph");
}

static struct error *load_side(const struct settings *settings, const struct profile_spec *spec,
			       struct side *side)
{
	struct error *err = profile_load(&settings->view.profile.request, spec, &side->profile);

	if (err || settings->quality)
		return err;
	if (settings->waits && !side->profile->waits.count)
		return error_hint(error_new("no waits are among the selected samples"),
				  "record them with 'sonde record --event=off-cpu'");
	warn(settings, side->profile);
	if (settings->waits)
		return NULL;
	err = columns_plan(side->profile, &settings->view.columns, &side->columns);
	if (!err && settings->symbols)
		symbol_table_sum(&side->columns, &settings->view.symbols, &side->table);
	return err;
}

static void write_view(FILE *out, const struct settings *settings, const struct side *side)
{
	if (settings->quality)
		text_write_quality(out, side->profile, &settings->style);
	else if (settings->waits)
		text_write_waits(out, side->profile, settings->view.symbols.threshold,
				 &settings->style);
	else if (settings->xml)
		text_write_xml(out, &side->table, &settings->style, settings->view.command_line);
	else if (settings->symbols)
		text_write_symbols(out, &side->table, &settings->style);
	else
		text_write_images(out, &side->columns, &settings->view.symbols, &settings->style);
}

static struct error *write_file(const struct settings *settings, const struct side *side)
{
	_cleanup_fclose_ FILE *out = fopen(settings->output, "we");

	if (out)
		write_view(out, settings, side);
	if (!out || ferror(out) || fclose(take_ptr(out)) != 0)
		return error_os(errno, "cannot write %s", settings->output);
	return NULL;
}

static struct error *run(struct cli *cli)
{
	_cleanup_(settings_free) struct settings settings = { 0 };
	_cleanup_(side_free) struct side old = { 0 }, new = { 0 };
	const struct profile_options *words = &settings.view.profile;

	struct error *err = parse(cli, &settings);
	if (!err && words->is_difference)
		err = load_side(&settings, &words->old_spec, &old);
	if (!err)
		err = load_side(&settings, &words->spec, &new);
	if (!err && settings.symbols)
		err = words->is_difference ? symbol_table_compare(&new.table, &old.table)
					   : symbol_table_choose(&new.table);
	if (err)
		return err;
	if (settings.output && !streq(settings.output, "-"))
		return write_file(&settings, &new);
	write_view(stdout, &settings, &new);
	return NULL;
}

#define DESCRIPTION                                                                                   \
	"Shows where the samples fell: by program and library, or by function.\n\n" PROFILE_SPEC_HELP \
	"COMMON { OLD } { NEW } compares two profiles, function by function.\n"

const struct command command_report = {
	.name = "report",
	.summary = "show where the samples fell",
	.usage = "[OPTION]... [SPEC]... [BINARY]",
	.description = DESCRIPTION,
	.options = options,
	.shared_options = profile_option_table,
	.examples =
		"  sonde report                         # by program and library\n"
		"  sonde report -l /usr/bin/python3     # by function\n"
		"  sonde report --inclusive -t 1        # with the time in callees\n"
		"  sonde report -c -i malloc            # who calls malloc\n"
		"  sonde report -l --separate=thread time:2-5\n"
		"  sonde report -l { session:previous } { }\n"
		"  sonde report --waits                 # locks, disks and idle time, of off-cpu\n"
		"  sonde report --quality               # what lacks names or callers, and why\n",
	.run = run,
};

const struct command command_opreport = {
	.name = "opreport",
	.usage = "[OPTION]... [SPEC]... [BINARY]",
	.description = DESCRIPTION,
	.options = options,
	.shared_options = profile_option_table,
	.examples = "  opreport -l /usr/bin/python3\n"
		    "  opreport -gdf | op2calltree\n"
		    "  opreport -l { session:previous } { }\n",
	.run = run,
};
