/* The built-in probe points, and those of them that need no look at any code. */
#include <fnmatch.h>
#include <linux/perf_event.h>

#include "lib/base/clock.h"
#include "trace/check/checker.h"
#include "trace/tree/rates.h"

enum {
	MAX_PARTS = 8,
	SHORTEST_INTERVAL_NS = 100000,
	DEFAULT_PERIOD = 1000000,
};

/* These are in the order of the kernel's numbers. */
#define HARDWARE_EVENTS                                                                            \
	"cpu_cycles|instructions|cache_references|cache_misses|branch_instructions|"               \
	"branch_misses|bus_cycles|stalled_cycles_frontend|stalled_cycles_backend|ref_cpu_cycles"
#define SOFTWARE_EVENTS                                                                            \
	"cpu_clock|task_clock|page_faults|context_switches|cpu_migrations|page_faults_min|"        \
	"page_faults_maj|alignment_faults|emulation_faults"
#define CACHES "l1d|l1i|ll|dtlb|itlb|bpu|node"
#define CACHE_OPERATIONS "read|write|prefetch"
#define CACHE_RESULTS "access|miss"

#define PROCESS "process|process$|process# "
#define RATE " sample#|hz#?"

const struct point_part *point_find(const struct point *point, const char *name)
{
	for (unsigned i = 0; i < point->part_count; i++)
		if (streq(point->parts[i].name, name))
			return &point->parts[i];
	return NULL;
}

static const struct expr *find_argument(const struct point *point, const char *name,
					enum expr_kind kind)
{
	const struct point_part *part = point_find(point, name);

	return part && part->argument && part->argument->kind == kind ? part->argument : NULL;
}

int64_t point_number(const struct point *point, const char *name, int64_t otherwise)
{
	const struct expr *argument = find_argument(point, name, EXPR_NUMBER);

	return argument ? argument->number : otherwise;
}

const char *point_string(const struct point *point, const char *name)
{
	const struct expr *argument = find_argument(point, name, EXPR_STRING);

	return argument ? argument->text : NULL;
}

static struct error *add_single(struct checker *c, const struct point *point, struct match *match,
				match_vec *matches)
{
	struct site site = { .point = point_text(c->arena, point), .function = "" };

	arena_push(c->arena, match->probe.sites, match->probe.site_count, site);
	vec_push(matches, *match);
	return NULL;
}

static struct error *match_session(struct checker *c, const struct point *point,
				   struct match *match, match_vec *matches)
{
	match->probe.order = point_number(point, point->parts[0].name, 0);
	match->exits = point_find(point, "oneshot");
	return add_single(c, point, match, matches);
}

static struct error *match_timer(struct checker *c, const struct point *point, struct match *match,
				 match_vec *matches)
{
	const char *unit = point->parts[1].name;
	int64_t count = point_number(point, unit, 0), jitter = point_number(point, "randomize", 0);
	int64_t unit_ns = *unit == 's'	 ? NS_PER_SECOND
			  : *unit == 'm' ? NS_PER_MS
			  : *unit == 'u' ? 1000
			  : *unit == 'j' ? jiffy_ns()
					 : 1;

	if (count < 1 || count > INT64_MAX / 4 / unit_ns)
		return error_new("a timer's interval must be above 0, and under 70 years");
	if (jitter < 0 || jitter > count)
		return error_new("randomize() must lie between 0 and the interval");
	match->probe.interval_ns = *unit == 'h' ? NS_PER_SECOND / count : count * unit_ns;
	match->probe.interval_ns = MAX(match->probe.interval_ns, SHORTEST_INTERVAL_NS);
	match->probe.jitter_ns = jitter * unit_ns;
	return add_single(c, point, match, matches);
}

static struct error *match_profile(struct checker *c, const struct point *point,
				   struct match *match, match_vec *matches)
{
	int64_t frequency = point_number(point, "hz", NS_PER_SECOND / jiffy_ns());

	if (frequency < 1)
		return error_new("a frequency must be above 0");
	match->probe.frequency = frequency;
	return add_single(c, point, match, matches);
}

/* The place of name, which is there, among names. */
static uint64_t position_in(const char *names, const char *name)
{
	uint64_t position = 0;

	for (; strcspn(names, "|") != strlen(name) || !skip_prefix(names, name); position++)
		names += strcspn(names, "|") + 1;
	return position;
}

static struct error *match_perf(struct checker *c, const struct point *point, struct match *match,
				match_vec *matches)
{
	const struct point_part *parts = point->parts;
	struct probe *probe = &match->probe;
	bool by_frequency = point_find(point, "hz");
	int64_t rate = point_number(point, by_frequency ? "hz" : "sample", DEFAULT_PERIOD);

	if (rate < 1)
		return error_new("a sampling rate must be above 0");
	*(by_frequency ? &probe->frequency : &probe->perf.period) = rate;
	if (point_find(point, "hw")) {
		probe->perf.type = PERF_TYPE_HARDWARE;
		probe->perf.config = position_in(HARDWARE_EVENTS, parts[2].name);
	} else if (point_find(point, "sw")) {
		probe->perf.type = PERF_TYPE_SOFTWARE;
		probe->perf.config = position_in(SOFTWARE_EVENTS, parts[2].name);
	} else if (point_find(point, "hw_cache")) {
		probe->perf.type = PERF_TYPE_HW_CACHE;
		probe->perf.config = position_in(CACHES, parts[2].name) |
				     position_in(CACHE_OPERATIONS, parts[3].name) << 8 |
				     position_in(CACHE_RESULTS, parts[4].name) << 16;
	} else {
		probe->perf.type = (uint32_t)point_number(point, "type", 0);
		probe->perf.config = point_number(point, "config", 0);
	}
	return add_single(c, point, match, matches);
}

static bool is_plain_relative(const char *path)
{
	for (;; path++) {
		size_t length = strcspn(path, "/");

		if (length <= 2 && strspn(path, ".") == length)
			return false;
		path += length;
		if (!*path)
			return true;
	}
}

static struct error *match_procfs(struct checker *c, const struct point *point, struct match *match,
				  match_vec *matches)
{
	const char *name = point_string(point, "procfs") ?: "command";
	bool writes = point_find(point, "write");

	if (!is_plain_relative(name))
		return error_new("a procfs name is a relative path without . or .. parts");
	match->probe.kind = writes ? PROBE_PROCFS_WRITE : PROBE_PROCFS_READ;
	match->probe.file.name = name;
	match->probe.file.mode = writes ? 0200 : 0400;
	match->probe.file.max_size = MAX(0, point_number(point, "maxsize", 0));
	if (point_find(point, "umask"))
		match->probe.file.mode = (writes ? 0222 : 0444) & ~point_number(point, "umask", 0);
	return add_single(c, point, match, matches);
}

/*
 * A form has a step for each part.  A step lists its names, with $ after one that takes a string
 * and # after one that takes a number, and ends with ? if it may be left out.
 */
static const struct form {
	const char *steps;
	enum probe_kind kind;
	struct error *(*match)(struct checker *c, const struct point *point, struct match *match,
			       match_vec *matches);
} forms[] = {
	{ "begin|begin#|oneshot", PROBE_BEGIN, match_session },
	{ "end|end#", PROBE_END, match_session },
	{ "error|error#", PROBE_ERROR, match_session },
	{ "never", PROBE_NEVER, match_session },
	{ "timer s#|sec#|ms#|msec#|us#|usec#|ns#|nsec#|jiffies# randomize#?", PROBE_TIMER,
	  match_timer },
	{ "timer hz#", PROBE_TIMER, match_timer },
	{ "timer profile tick?", PROBE_PROFILE, match_profile },
	{ "timer profile freq hz#", PROBE_PROFILE, match_profile },
	{ "perf hw " HARDWARE_EVENTS RATE, PROBE_PERF, match_perf },
	{ "perf sw " SOFTWARE_EVENTS RATE, PROBE_PERF, match_perf },
	{ "perf hw_cache " CACHES " " CACHE_OPERATIONS " " CACHE_RESULTS RATE, PROBE_PERF,
	  match_perf },
	{ "perf type# config#" RATE, PROBE_PERF, match_perf },
	{ "procfs|procfs$ umask#? read maxsize#?", PROBE_PROCFS_READ, match_procfs },
	{ "procfs|procfs$ umask#? write", PROBE_PROCFS_WRITE, match_procfs },
	{ "kernel trace$", PROBE_TRACEPOINT, match_tracepoints },
	{ "kernel trace$ __record#", PROBE_TRACEPOINT, match_tracepoints },
	{ "kernel|module$ function$ call __entry", PROBE_KERNEL, match_code },
	{ "process$ function$ call __entry", PROBE_USER, match_code },
	{ "__syscall$ return?", PROBE_TRACEPOINT, match_syscall },
	{ "kernel|module$ function$|function# call|inline?", PROBE_KERNEL, match_code },
	{ "kernel|module$ function$|function# return maxactive#?", PROBE_KERNEL, match_code },
	{ "kernel|module$ function$ label$|callee$|callees", PROBE_KERNEL, match_code },
	{ "kernel|module$ statement$|statement# absolute?", PROBE_KERNEL, match_code },
	{ "kprobe module$? function$ call?", PROBE_KERNEL, match_code },
	{ "kprobe module$? function$ return maxactive#?", PROBE_KERNEL, match_code },
	{ "kprobe statement# absolute", PROBE_KERNEL, match_code },
	{ PROCESS "library$? function$|function# call|inline|return?", PROBE_USER, match_code },
	{ PROCESS "library$? function$ label$|callee$|callees", PROBE_USER, match_code },
	{ PROCESS "library$? plt|plt$ return?", PROBE_USER, match_code },
	{ PROCESS "library$? statement$|statement#", PROBE_USER, match_code },
	{ PROCESS "library$? provider$? mark$", PROBE_USER, match_code },
	{ PROCESS "begin", PROBE_PROCESS_BEGIN, match_process_life },
	{ PROCESS "end", PROBE_PROCESS_END, match_process_life },
	{ PROCESS "thread begin", PROBE_THREAD_BEGIN, match_process_life },
	{ PROCESS "thread end", PROBE_THREAD_END, match_process_life },
};

/* Parts of SystemTap's points that sonde does not have. */
static const struct {
	const char *name, *reason;
} refusals[] = {
	{ "java", "Java probes are not supported" },
	{ "python2", "Python probes are not supported" },
	{ "python3", "Python probes are not supported" },
	{ "netfilter",
	  "netfilter hooks cannot be added; watch one with an alias such as netfilter.ip.local_in" },
	{ "callees", "callees takes no depth: only direct callees can be probed" },
	{ "insn", "single-step probes are not supported" },
	{ "data", "hardware breakpoints are not supported" },
	{ "counter", "perf counters cannot be read from other probes" },
};

struct search {
	struct checker *checker;
	const struct form *form;
	const struct point *point; /* NULL to offer all that take no argument to near */
	struct suggestion *near;
	const struct match *start;
	match_vec *matches;
	struct error *err;

	struct point_part parts[MAX_PARTS]; /* as far as they are chosen, without globs */
	char names[MAX_PARTS][32];
	unsigned furthest;	/* how many parts any form has matched */
	struct strset expected; /* the names that could follow those */
};

static void found(struct search *s, unsigned count)
{
	struct point point = { .parts = s->parts, .part_count = count };

	if (!s->point) {
		suggestion_offer(s->near, point_text(s->checker->arena, &point));
		return;
	}

	struct match match = *s->start;
	match.probe.kind = s->form->kind;

	struct error *err = s->form->match(s->checker, &point, &match, s->matches);
	if (err)
		error_keep_first(&s->err, error_placed(err, s->point->place));
}

static bool part_fits(const struct point_part *part, const char *name, char takes)
{
	const struct expr *argument = part->argument;

	return takes == (!argument			 ? 0
			 : argument->kind == EXPR_STRING ? '$'
							 : '#') &&
	       fnmatch(part->name, name, 0) == 0;
}

static void note_expected(struct search *s, unsigned count, const char *name, char takes)
{
	if (count > s->furthest)
		strset_free(&s->expected);
	s->furthest = MAX(s->furthest, count);
	if (count == s->furthest)
		strset_add(&s->expected, arena_format(s->checker->arena, "%s%s", name,
						      !takes	     ? ""
						      : takes == '$' ? "(\"...\")"
								     : "(N)"));
}

/* count parts have been chosen, for the first `at` parts of the point; ** makes those differ. */
static void search_steps(struct search *s, const char *steps, unsigned count, unsigned at)
{
	const char *end = steps + strcspn(steps, " "), *rest = end + (*end == ' ');
	const struct point_part *part =
		s->point && at < s->point->part_count ? &s->point->parts[at] : NULL;

	if (!*steps) {
		if (!part)
			found(s, count);
		return;
	}
	if (end[-1] == '?')
		search_steps(s, rest, count, at);
	for (const char *choice = steps; choice < end; choice += strcspn(choice, "| ") + 1) {
		size_t length = strcspn(choice, "$#?| ");
		char takes =
			(char)(choice[length] == '$' || choice[length] == '#' ? choice[length] : 0);
		char *name = s->names[count];

		snprintf(name, sizeof(s->names[count]), "%.*s", (int)length, choice);
		if (s->point && at)
			note_expected(s, at, name, takes);
		if (s->point ? !part || !part_fits(part, name, takes) : takes)
			continue;
		s->parts[count] = (struct point_part){ name, part ? part->argument : NULL };
		search_steps(s, rest, count + 1, at + 1);
		if (part && streq(part->name, "**") && *rest)
			search_steps(s, rest, count + 1, at);
	}
}

static void search_forms(struct search *s)
{
	for (s->form = forms; s->form < forms + ARRAY_SIZE(forms); s->form++)
		search_steps(s, s->form->steps, 0, 0);
}

void offer_builtin_points(struct checker *c, struct suggestion *near)
{
	search_forms(&(struct search){ .checker = c, .near = near });
}

void offer_first_parts(struct checker *c, struct suggestion *near)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const char *steps = forms[i].steps, *end = steps + strcspn(steps, " ");

		for (const char *choice = steps; choice < end;
		     choice += strcspn(choice, "| ") + 1) {
			const char *name = arena_copy(c->arena, choice, strcspn(choice, "$#| "));

			if (!streq(name, near->typed))
				suggestion_offer(near, name);
		}
	}
}

static struct error *explain_mismatch(const struct search *s)
{
	const struct point *point = s->point;
	const char *wrong = point->parts[MIN(s->furthest, point->part_count - 1)].name;

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (streq(wrong, refusals[i].name))
			return error_at(point->place, "%s", refusals[i].reason);
	if (!s->furthest)
		return NULL;

	struct arena *arena = s->checker->arena;
	_cleanup_free_ char *names = strset_summary(&s->expected, 12);
	struct point known = { .parts = point->parts, .part_count = s->furthest };
	return error_hint(
		error_at(point->place, "there is no probe point %s", point_text(arena, point)),
		"%s can be followed by %s", point_text(arena, &known), names);
}

struct error *match_builtin_point(struct checker *c, const struct point *point,
				  const struct match *start, match_vec *matches)
{
	struct search s = { .checker = c, .point = point, .start = start, .matches = matches };
	size_t before = matches->count;

	search_forms(&s);
	if (!s.err && matches->count == before)
		s.err = explain_mismatch(&s);
	strset_free(&s.expected);
	return s.err;
}
