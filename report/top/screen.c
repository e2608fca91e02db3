#include "report/top/screen.h"

#include <curses.h>
#include <inttypes.h>

#include "lib/base/clock.h"
#include "report/top/hot_list.h"
#include "report/top/terminal.h"
#include "report/top/window.h"

enum {
	FIRST_ROW = 4, /* below the title, the caveats, the path and the column names */
	KEY_ESCAPE = 27,
};

struct top_screen {
	struct terminal *terminal;
	struct profile *profile;
	struct window window;
	struct hot_list list;
	uint64_t all, cut; /* the value of the samples in the list, and of those with cut stacks */
	uint32_t event;
	bool accumulates, paused;
	struct hot_name chosen; /* until the user moves, none: the cursor stays on the first row */
	size_t cursor, scroll;
};

static void add_samples(struct top_screen *screen, struct call_tree *tree,
			const struct table *samples)
{
	const struct profile *profile = screen->profile;

	table_for_each(const struct profile_sample, sample, samples) {
		if (sample->key.event != screen->event)
			continue;
		call_tree_add(tree, SIDE_NEW, sample);
		if (stack_end_is_cut(profile->stacks.items[sample->key.stack].ending))
			screen->cut += profile_value(profile, sample);
	}
}

static void find_cursor(struct top_screen *screen)
{
	size_t found = hot_list_find(&screen->list, screen->chosen);

	screen->cursor = found < screen->list.rows.count ? found : 0;
}

static void fill_list(struct top_screen *screen)
{
	_cleanup_(call_tree_free) struct call_tree tree;

	call_tree_init(&tree, TREE_LINES, screen->profile, NULL);
	screen->cut = 0;
	if (screen->accumulates)
		add_samples(screen, &tree, &screen->window.all);
	else
		vec_for_each(interval, &screen->window.intervals)
			add_samples(screen, &tree, &interval->samples);
	call_tree_finish(&tree);
	call_tree_sum_functions(&tree);
	screen->all = call_tree_node(&tree, 0)->total[SIDE_NEW];
	hot_list_fill(&screen->list, &tree);
	find_cursor(screen);
}

static void draw_line(int row, attr_t look, const char *text)
{
	if (move(row, 0) == ERR)
		return;
	attrset(look);
	terminal_draw_text(text ?: "", COLS);
}

static void draw_title(const struct top_screen *screen)
{
	const struct profile *profile = screen->profile;
	_cleanup_free_ char *text = xstrdup(screen->paused ? "PAUSED  " : "");

	if (screen->event < profile->events.count) {
		const struct profile_event *event = &profile->events.items[screen->event];

		append_format(&text, "%s: %" PRIu64 " %s ", event->name, screen->all,
			      event->weighted ? event->unit : "samples");
		if (screen->accumulates)
			append_format(&text, "in all");
		else
			append_format(&text, "in the last %g s",
				      (double)screen->window.length / NS_PER_SECOND);
		append_format(&text, ", from %s", profile->origin.target);
	}
	draw_line(0, A_BOLD, text);
}

static void draw_caveats(const struct top_screen *screen)
{
	_cleanup_(string_vec_free) string_vec caveats = { 0 };
	_cleanup_free_ char *text = NULL;

	profile_caveats(screen->profile, false, &caveats);
	if (screen->cut)
		vec_push(&caveats,
			 xformat("%.1f%% of stacks cut", 100.0 * screen->cut / screen->all));
	if (terminal_holds_messages(screen->terminal))
		vec_push(&caveats, xstrdup("warnings will be printed on quitting"));
	vec_for_each(caveat, &caveats)
		append_format(&text, "%s%s", text ? "; " : "", *caveat);
	draw_line(1, A_NORMAL, text);
}

static void draw_path(const struct hot_list *list)
{
	_cleanup_free_ char *text = NULL;

	/* The last step comes first, so that a narrow screen cuts off the others. */
	for (size_t i = list->path.count; i-- > 0;)
		append_format(&text, "%s %s", text ? " ->" : "Callers of",
			      list->path.items[i].name);
	draw_line(2, A_BOLD, text);
}

static void draw_columns(int row, attr_t look, const char *numbers, const char *image,
			 const char *name, const char *brief)
{
	if (move(row, 0) == ERR)
		return;
	attrset(look);

	int image_width = MIN(COLS / 5, 24);
	int name_width = COLS - (int)strlen(numbers) - image_width - 1;
	if ((int)strlen(name) > name_width)
		name = brief;
	if (name_width < 16) {
		terminal_draw_text(numbers, MIN((int)strlen(numbers), COLS - 1));
		terminal_draw_text(name, COLS);
		return;
	}
	addstr(numbers);
	terminal_draw_text(name, name_width);
	addch(' ');
	terminal_draw_text(image, image_width);
}

static void draw_column_names(const struct hot_list *list)
{
	char names[][12] = {
		[HOT_BY_SELF] = "Self",
		[HOT_BY_TOTAL] = "Total",
		[HOT_BY_NAME] = "Function",
		[HOT_BY_IMAGE] = "Image",
	};
	bool ascending = list->reversed != (list->order >= HOT_BY_NAME);
	char *sorted = names[list->order];
	char numbers[32];

	memcpy(sorted + strlen(sorted), ascending ? " ^" : " v", 3);
	snprintf(numbers, sizeof(numbers), "%7s %7s  ", names[HOT_BY_SELF], names[HOT_BY_TOTAL]);
	draw_columns(FIRST_ROW - 1, A_BOLD | A_UNDERLINE, numbers, names[HOT_BY_IMAGE],
		     names[HOT_BY_NAME], names[HOT_BY_NAME]);
}

static size_t page_rows(void)
{
	return MAX(LINES - FIRST_ROW - 1, 1);
}

static void draw_rows(struct top_screen *screen)
{
	const struct hot_list *list = &screen->list;

	screen->scroll = MIN(screen->scroll, screen->cursor);
	if (screen->cursor >= screen->scroll + page_rows())
		screen->scroll = screen->cursor - page_rows() + 1;
	if (!list->rows.count)
		draw_line(FIRST_ROW, A_NORMAL, screen->all ? "  None." : "  Waiting for samples.");

	for (size_t i = screen->scroll; i < MIN(list->rows.count, screen->scroll + page_rows());
	     i++) {
		const struct hot_row *row = &list->rows.items[i];
		char numbers[32];

		snprintf(numbers, sizeof(numbers), "%6.2f%% %6.2f%%  ",
			 100.0 * row->self / screen->all, 100.0 * row->total / screen->all);
		draw_columns(FIRST_ROW + (int)(i - screen->scroll),
			     i == screen->cursor ? A_REVERSE : A_NORMAL, numbers,
			     row->kind == CODE_THREAD ? "(thread)" : row->image, row->key.name,
			     row->brief);
	}
}

static void draw(struct top_screen *screen)
{
	_cleanup_free_ char *keys =
		xformat("q quit  Enter callers  Left back  s t n i sort  a %s  z zero  p pause%s",
			screen->accumulates ? "recent" : "all",
			screen->profile->events.count > 1 ? "  e event" : "");

	erase();
	draw_title(screen);
	draw_caveats(screen);
	draw_path(&screen->list);
	draw_column_names(&screen->list);
	draw_rows(screen);
	if (LINES > FIRST_ROW + 1)
		draw_line(LINES - 1, A_DIM, keys);
	refresh();
}

struct error *top_screen_open(struct profile *profile, int64_t window, struct top_screen **ret)
{
	struct terminal *terminal;
	struct error *err = terminal_open(&terminal);

	if (err)
		return err;
	*ret = xmalloc(sizeof(**ret));
	**ret = (struct top_screen){
		.terminal = terminal,
		.profile = profile,
		.window.length = window,
	};
	draw(*ret);
	return NULL;
}

void top_screen_close(struct top_screen *screen)
{
	if (!screen)
		return;
	terminal_close(screen->terminal);
	window_free(&screen->window);
	hot_list_free(&screen->list);
	free(screen);
}

void top_screen_update(struct top_screen *screen)
{
	/* While it is paused, the samples wait in the profile. */
	if (!screen->paused) {
		window_take(&screen->window, screen->profile, clock_ns(CLOCK_MONOTONIC));
		fill_list(screen);
	}
	draw(screen);
}

static void move_cursor(struct top_screen *screen, int64_t rows)
{
	int64_t last = (int64_t)screen->list.rows.count - 1;

	if (last < 0)
		return;
	screen->cursor = MAX(0, MIN((int64_t)screen->cursor + rows, last));
	screen->chosen = screen->list.rows.items[screen->cursor].key;
}

static void sort_by(struct top_screen *screen, enum hot_order order)
{
	screen->list.reversed = screen->list.order == order && !screen->list.reversed;
	screen->list.order = order;
	screen->chosen = (struct hot_name){ 0 };
	screen->cursor = 0;
	hot_list_sort(&screen->list);
}

static void show_callers(struct top_screen *screen)
{
	struct hot_list *list = &screen->list;

	if (!list->rows.count || list->rows.items[screen->cursor].kind == CODE_THREAD)
		return;
	vec_push(&list->path, list->rows.items[screen->cursor].key);
	screen->chosen = (struct hot_name){ 0 };
	fill_list(screen);
}

static void go_back(struct top_screen *screen)
{
	if (!screen->list.path.count)
		return;
	screen->chosen = screen->list.path.items[--screen->list.path.count];
	fill_list(screen);
}

/* False if it is not a key that moves. */
static bool move_by_key(struct top_screen *screen, int key)
{
	const struct {
		int key;
		int64_t rows;
	} moves[] = {
		{ KEY_UP, -1 },
		{ 'k', -1 },
		{ KEY_DOWN, 1 },
		{ 'j', 1 },
		{ KEY_PPAGE, -(int64_t)page_rows() },
		{ KEY_NPAGE, (int64_t)page_rows() },
		{ KEY_HOME, -INT32_MAX },
		{ KEY_END, INT32_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (moves[i].key == key) {
			move_cursor(screen, moves[i].rows);
			return true;
		}
	}
	return false;
}

static void act_on_key(struct top_screen *screen, int key)
{
	switch (key) {
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		show_callers(screen);
		break;
	case KEY_LEFT:
	case KEY_BACKSPACE:
	case KEY_ESCAPE:
		go_back(screen);
		break;
	case 's':
		sort_by(screen, HOT_BY_SELF);
		break;
	case 't':
		sort_by(screen, HOT_BY_TOTAL);
		break;
	case 'n':
		sort_by(screen, HOT_BY_NAME);
		break;
	case 'i':
		sort_by(screen, HOT_BY_IMAGE);
		break;
	case 'a':
		screen->accumulates = !screen->accumulates;
		fill_list(screen);
		break;
	case 'e':
		screen->event = (screen->event + 1) % MAX(screen->profile->events.count, 1);
		fill_list(screen);
		break;
	case 'z':
		window_free(&screen->window);
		fill_list(screen);
		break;
	case 'p':
	case ' ':
		screen->paused = !screen->paused;
		break;
	case 'L' & 0x1f:
		clearok(stdscr, true);
		break;
	}
}

bool top_screen_read_keys(struct top_screen *screen)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q')
			return false;
		if (!move_by_key(screen, key))
			act_on_key(screen, key);
		draw(screen);
	}
	return true;
}
