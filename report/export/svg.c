/* A flame graph as a picture with no script, so that any page or document can hold it. */
#include <inttypes.h>
#include <math.h>

#include "lib/base/quote.h"
#include "lib/base/utf8.h"
#include "report/export/call_tree.h"
#include "report/export/format.h"

enum {
	PICTURE_WIDTH = 1200,
	MARGIN = 10,
	GRAPH_WIDTH = PICTURE_WIDTH - 2 * MARGIN,
	ROW_HEIGHT = 17,
	HEADING_HEIGHT = 58,   /* with the legend, without the notes */
	LONGEST_TOOLTIP = 500, /* in characters */
};

static const double letter_width = 6.7; /* of the monospaced font, at 11 pixels */
static const double thinnest_frame = 0.1;

static const uint32_t kind_colours[] = {
	[CODE_PROGRAM] = 0xf9b36c, [CODE_LIBRARY] = 0x8fd6b3, [CODE_KERNEL] = 0x77afee,
	[CODE_JIT] = 0xaf80e5,	   [CODE_UNKNOWN] = 0xb3b3b3, [CODE_THREAD] = 0xd3d8de,
};
static const uint32_t white = 0xffffff, unchanged = 0xe3e3e3, grown = 0xef665d, shrunk = 0x5d9cef;

struct picture {
	FILE *out;
	const struct call_tree *tree;
	const struct profile_event *event;
	bool is_difference, by_amount;
	double scale; /* pixels for each unit */
	int top;      /* of the graph */
};

static uint32_t blend(uint32_t from, uint32_t to, double part)
{
	uint32_t colour = 0;

	for (int shift = 0; shift < 24; shift += 8)
		colour |= (uint32_t)lround((from >> shift & 0xff) * (1 - part) +
					   (to >> shift & 0xff) * part)
			  << shift;
	return colour;
}

static double share(const struct picture *picture, const struct tree_node *node,
		    enum tree_side side)
{
	uint64_t all = call_tree_node(picture->tree, 0)->total[side];

	return all ? (double)node->total[side] / all : 0;
}

static uint32_t colour_of(const struct picture *picture, const struct tree_node *node)
{
	const char *name = call_tree_function(picture->tree, node)->key.name;

	if (picture->is_difference) {
		double before = picture->by_amount ? (double)node->total[SIDE_OLD]
						   : share(picture, node, SIDE_OLD);
		double after = picture->by_amount ? (double)node->total[SIDE_NEW]
						  : share(picture, node, SIDE_NEW);
		double change = fabs(after - before) / MAX(before, after);

		return blend(unchanged, after > before ? grown : shrunk, pow(change, 0.75));
	}

	/* A shade by name tells neighbours apart. */
	double shade = (hash_bytes(name, strlen(name)) % 16) / 80.0;
	return blend(kind_colours[node->kind], white, shade + (node->inlined ? 0.45 : 0));
}

/* Shortens before escaping, and between characters, so that what is left is still XML. */
static void write_text(FILE *out, const char *text, size_t most_characters)
{
	_cleanup_free_ char *visible = quoted_for_terminal(text);
	char *last_start = visible;
	size_t characters = 0;

	for (char *at = visible; *at && characters <= most_characters; at++)
		if (!utf8_continues(*at) && ++characters <= most_characters)
			last_start = at;
	if (characters > most_characters)
		*last_start = '\0';
	quote_xml(out, visible);
	if (characters > most_characters)
		fputs("…", out);
}

static void draw_frame(const struct picture *picture, const struct tree_node *node, double x)
{
	FILE *out = picture->out;
	const struct tree_function *function = call_tree_function(picture->tree, node);
	const char *name = function->key.name;
	double width = node->total[SIDE_NEW] * picture->scale;
	int y = picture->top + (int)node->depth * ROW_HEIGHT;

	fputs("<g><title>", out);
	write_text(out, name, LONGEST_TOOLTIP);
	fprintf(out, " (%" PRIu64 " ", node->total[SIDE_NEW]);
	quote_xml(out, export_unit(picture->event));
	fprintf(out, ", %.2f%%", 100 * share(picture, node, SIDE_NEW));
	if (picture->is_difference)
		fprintf(out, "; before %" PRIu64 ", %.2f%%", node->total[SIDE_OLD],
			100 * share(picture, node, SIDE_OLD));
	fprintf(out,
		")</title><rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"#%06x\"/>",
		x, y, width > 2 ? width - 0.7 : width, ROW_HEIGHT - 1, colour_of(picture, node));
	if (width > 4 * letter_width) {
		size_t room = (size_t)((width - 6) / letter_width);

		fprintf(out, "<text x=\"%.1f\" y=\"%d\"%s>", x + 3, y + 12,
			node->inlined ? " font-style=\"italic\"" : "");
		write_text(out, strlen(name) > room ? function->brief : name, room);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static bool is_drawn(const struct picture *picture, const struct tree_node *node)
{
	return node->total[SIDE_NEW] * picture->scale >= thinnest_frame;
}

static void draw_frames(const struct picture *picture)
{
	_cleanup_vec_ VEC(double) next_x = { 0 }; /* by depth */
	uint32_t id = 0;

	vec_push(&next_x, MARGIN);
	do {
		const struct tree_node *node = call_tree_node(picture->tree, id);
		double x = next_x.items[node->depth];

		next_x.items[node->depth] += node->total[SIDE_NEW] * picture->scale;
		next_x.count = node->depth + 1;
		vec_push(&next_x, x);
		if (is_drawn(picture, node))
			draw_frame(picture, node, x);
		id = call_tree_next(picture->tree, id, is_drawn(picture, node));
	} while (id);
}

static void draw_legend(const struct picture *picture)
{
	const struct legend_entry {
		const char *label;
		uint32_t colour;
	} kinds[] = {
		{ "program", kind_colours[CODE_PROGRAM] },
		{ "library", kind_colours[CODE_LIBRARY] },
		{ "kernel", kind_colours[CODE_KERNEL] },
		{ "JIT", kind_colours[CODE_JIT] },
		{ "inlined", blend(kind_colours[CODE_PROGRAM], white, 0.55) },
		{ 0 },
	}, changes[] = { { "less", shrunk }, { "same", unchanged }, { "more", grown }, { 0 } };
	int x = MARGIN, y = picture->top - 20;

	for (const struct legend_entry *entry = picture->is_difference ? changes : kinds;
	     entry->label; entry++, x += 80)
		fprintf(picture->out,
			"<rect x=\"%d\" y=\"%d\" width=\"10\" height=\"10\" fill=\"#%06x\"/>"
			"<text x=\"%d\" y=\"%d\">%s</text>\n",
			x, y, entry->colour, x + 14, y + 9, entry->label);
}

static void draw_heading(const struct picture *picture, const char *title, const string_vec *notes)
{
	FILE *out = picture->out;
	int y = 42;

	fprintf(out, "<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">", MARGIN);
	write_text(out, title, 120);
	fputs("</text>\n", out);
	vec_for_each(note, notes) {
		fprintf(out, "<text x=\"%d\" y=\"%d\" fill=\"#5c6673\">", MARGIN, y);
		write_text(out, *note, (size_t)(GRAPH_WIDTH / letter_width));
		fputs("</text>\n", out);
		y += ROW_HEIGHT;
	}
}

static void collect_notes(const struct export_input *input, const struct profile_event *event,
			  string_vec *notes)
{
	_cleanup_(string_vec_free) string_vec old_caveats = { 0 };

	vec_push(notes, xformat("%s: %" PRIu64 " %s", event->name, profile_event_total(event),
				export_unit(event)));
	profile_caveats(input->profile, true, notes);
	if (input->old)
		profile_caveats(input->old, true, &old_caveats);
	vec_for_each(caveat, &old_caveats)
		vec_push(notes, xformat("before: %s", *caveat));
}

static struct error *write_svg(FILE *out, const struct export_input *input)
{
	_cleanup_(call_tree_free) struct call_tree tree;
	_cleanup_(string_vec_free) string_vec notes = { 0 };
	_cleanup_free_ char *title = export_title(input);

	call_tree_init(&tree, TREE_NAMES, input->profile, input->old);
	call_tree_add_event(&tree, input->event);
	call_tree_finish(&tree);

	struct picture picture = {
		.out = out,
		.tree = &tree,
		.event = &input->profile->events.items[input->event],
		.is_difference = input->old,
		.by_amount = input->by_amount,
		.scale = (double)GRAPH_WIDTH / MAX(call_tree_node(&tree, 0)->total[SIDE_NEW], 1),
	};
	uint32_t depth = 0;
	table_for_each(const struct tree_node, node, &tree.nodes)
		if (is_drawn(&picture, node))
			depth = MAX(depth, node->depth);
	collect_notes(input, picture.event, &notes);
	picture.top = HEADING_HEIGHT + (int)notes.count * ROW_HEIGHT;

	int height = picture.top + (int)(depth + 1) * ROW_HEIGHT + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" font-family=\"Menlo, DejaVu Sans Mono, monospace\" "
		"font-size=\"11\" fill=\"#1c2128\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n",
		PICTURE_WIDTH, height, PICTURE_WIDTH, height);
	draw_heading(&picture, title, &notes);
	draw_frames(&picture);
	draw_legend(&picture);
	fputs("</svg>\n", out);
	return NULL;
}

const struct export_format format_svg = {
	.name = "svg",
	.endings = { ".svg" },
	.keep = PROFILE_CALLERS | PROFILE_LINES,
	.one_event = true,
	.shows_difference = true,
	.write = write_svg,
};
