/* report --waits: first the waits that hold work up, then the idle ones. */
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quote.h"
#include "report/text/views.h"
#include "report/waits.h"

enum {
	MOST_WAKERS = 3,
	KERNEL_FRAMES = 6, /* of a stack that has no others */
	INDENT = 22,
};

struct section {
	FILE *out;
	const struct profile *profile;
	const struct wait_summary *summary;
	const struct text_style *style;
	double threshold;
	bool is_idle;
	uint64_t total;
};

static double share(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void write_time(const struct section *section, uint64_t time)
{
	fprintf(section->out, "%10.3f %6.1f%%  ", (double)time / 1e6, share(time, section->total));
}

static bool is_kernel(const struct profile *profile, const struct profile_call *call)
{
	return image_kind_is_kernel(profile->images.items[call->function->image].image.kind);
}

/* Innermost first.  Under a program's frames, the kernel's innermost stands for all of those. */
static void write_stack(const struct section *section, uint32_t stack)
{
	_cleanup_vec_ profile_call_vec calls = { 0 };

	profile_expand_stack(section->profile, stack, &calls);

	size_t kernel_left = is_kernel(section->profile, calls.items) ? KERNEL_FRAMES : 1;
	for (size_t i = calls.count; i--;) {
		const struct profile_call *call = &calls.items[i];
		bool in_kernel = is_kernel(section->profile, call);

		if (in_kernel && !kernel_left)
			continue;
		kernel_left -= in_kernel;
		fprintf(section->out, "%*s", INDENT + 2, "");
		quote_terminal(section->out, call->function->name);
		if (in_kernel) {
			fputs("  [kernel]", section->out);
		} else if (call->location->file && section->style->debug_info) {
			fputs("  ", section->out);
			quote_terminal(section->out, section->style->long_filenames
							     ? call->location->file
							     : path_base(call->location->file));
			fprintf(section->out, ":%" PRIu32, call->location->line);
		}
		fputc('\n', section->out);
	}
}

static void write_wakers(const struct section *section, const struct wait_group *group)
{
	for (size_t i = 0; i < MIN(group->wakers.count, MOST_WAKERS); i++) {
		const struct wait_stack *waker = &group->wakers.items[i];
		double part = MIN(share(waker->time, group->waiter.time), 100);

		if (i && part < section->threshold)
			return;
		fprintf(section->out, "%*s%.1f%% ended by ", INDENT, "", part);
		quote_terminal(section->out,
			       waker->comm ?: "an interrupt, or a thread that is not recorded");
		fputs(", in:\n", section->out);
		write_stack(section, waker->stack);
	}
}

static void write_group(const struct section *section, const struct wait_group *group)
{
	FILE *out = section->out;

	fputc('\n', out);
	write_time(section, group->waiter.time);
	fputs(wait_reason_name(group->reason), out);
	if (group->lock) {
		fputc(' ', out);
		quote_terminal(out, group->lock);
	}
	fprintf(out, "\n%*s%" PRIu64 " thread%s of ", INDENT, "", group->threads,
		group->threads == 1 ? "" : "s");
	quote_terminal(out, group->waiter.comm);
	if (group->waiter.stack == PROFILE_NONE) {
		fputs(", woken or preempted, and waiting for a CPU\n", out);
		return;
	}
	if (group->is_throughout)
		fputs(", blocked throughout, in:\n", out);
	else
		fprintf(out, ", %" PRIu64 " wait%s, in:\n", group->count,
			group->count == 1 ? "" : "s");
	write_stack(section, group->waiter.stack);
	if (!section->is_idle)
		write_wakers(section, group);
}

static void write_reasons(struct section *section)
{
	uint64_t times[WAIT_REASONS] = { 0 };

	vec_for_each(group, &section->summary->groups) {
		if (group->is_idle != section->is_idle)
			continue;
		times[group->reason] += group->waiter.time;
		section->total += group->waiter.time;
	}
	fprintf(section->out, "%10s %7s  %s\n", "seconds", "share",
		section->is_idle ? "idle, by reason" : "held up, by reason");
	for (;;) {
		enum wait_reason longest = 0;

		for (enum wait_reason reason = 0; reason < WAIT_REASONS; reason++)
			longest = times[reason] > times[longest] ? reason : longest;
		if (!times[longest])
			break;
		write_time(section, times[longest]);
		fprintf(section->out, "%s\n", wait_reason_name(longest));
		times[longest] = 0;
	}
	fputs(section->total ? "\n" : "      none\n\n", section->out);
}

static void write_groups(const struct section *section)
{
	uint64_t left_out = 0, time_left_out = 0;

	if (!section->total)
		return;
	fputs(section->is_idle ? "Idle, by stack\n" : "Held up, by stack\n", section->out);
	vec_for_each(group, &section->summary->groups) {
		if (group->is_idle != section->is_idle)
			continue;
		if (share(group->waiter.time, section->total) >= section->threshold) {
			write_group(section, group);
			continue;
		}
		left_out++;
		time_left_out += group->waiter.time;
	}
	fputc('\n', section->out);
	if (!left_out)
		return;
	write_time(section, time_left_out);
	fprintf(section->out, "%" PRIu64 " more, each under %g%% (see --threshold)\n\n", left_out,
		section->threshold);
}

static void warn_of_unseen_ends(const struct wait_summary *summary)
{
	if (summary->ended && !summary->has_wakers)
		log_warning(
			"no wake-up was recorded, so no waker is shown, and waits include their time in the "
			"run queue: record as root");
	else if (summary->ended_unseen * 20 > summary->ended)
		log_warning("the wake-ups of %" PRIu64 " of %" PRIu64
			    " waits were not seen: those have no "
			    "waker, and include their time in the run queue",
			    summary->ended_unseen, summary->ended);
}

void text_write_waits(FILE *out, const struct profile *profile, double threshold,
		      const struct text_style *style)
{
	_cleanup_(wait_summary_free) struct wait_summary summary = { 0 };
	struct section held_up = { out, profile, &summary, style, threshold, false, 0 },
		       idle = held_up;

	idle.is_idle = true;
	wait_summary_make(profile, &summary);
	warn_of_unseen_ends(&summary);
	if (!style->no_header)
		fprintf(out,
			"Time off the CPU, summed over threads, in a recording of %.3f seconds\n\n",
			(double)(profile->end - profile->start) / 1e9);
	write_reasons(&held_up);
	write_reasons(&idle);
	write_groups(&held_up);
	write_groups(&idle);
}
