/* How far each image's names and stacks can be trusted, why no further, and what would help. */
#include <inttypes.h>
#include <math.h>

#include "lib/base/quote.h"
#include "report/text/layout.h"
#include "report/text/views.h"

/* Frames count once for each sample that has them on its stack. */
struct quality {
	const struct profile_image *image;
	uint64_t samples, whole, walked; /* walked: those that were recorded with callers */
	uint64_t frames, named;
	uint64_t cut_here[STACK_END_LIMIT]; /* stacks whose outermost frame is in this image */
};

static void add_samples(const struct profile *profile, struct quality *images, uint64_t *through)
{
	profile_for_each_sample(sample, profile) {
		struct quality *quality = &images[profile_leaf(profile, sample)->image];
		enum stack_end ending = profile->stacks.items[sample->key.stack].ending;

		quality->samples += sample->count;
		quality->walked += ending != STACK_NOT_RECORDED ? sample->count : 0;
		quality->whole += ending == STACK_WHOLE ? sample->count : 0;
		through[sample->key.stack] += sample->count;
	}
}

static void measure(const struct profile *profile, struct quality *images)
{
	_cleanup_free_ uint64_t *through = xcalloc(profile->stacks.count, sizeof(*through));

	add_samples(profile, images, through);
	for (size_t id = profile->stacks.count; id--;) {
		const struct profile_stack *node = &profile->stacks.items[id];
		const struct profile_frame *frame = &profile->frames.items[node->frame];
		enum function_kind kind = profile->functions.items[frame->function].kind;
		struct quality *quality = &images[frame->image];

		if (kind == FUNCTION_MARKER)
			continue;
		quality->frames += through[id];
		quality->named += kind == FUNCTION_NAMED ? through[id] : 0;
		if (node->parent == PROFILE_NONE)
			continue;
		through[node->parent] += through[id];
		if (stack_end_is_cut(node->ending) &&
		    profile->stacks.items[node->parent].parent == PROFILE_NONE)
			quality->cut_here[node->ending] += through[id];
	}
}

static int compare_qualities(const void *first, const void *second)
{
	const struct quality *a = first, *b = second;

	return COMPARE(b->samples, a->samples) ?: COMPARE(b->frames, a->frames)
		       ?: strcmp(a->image->image.path, b->image->image.path);
}

/* Rounded down, so that 100 means all. */
static void write_share(FILE *out, uint64_t part, uint64_t whole)
{
	if (whole)
		fprintf(out, " %7.2f", floor(1e4 * (double)part / (double)whole) / 100);
	else
		fprintf(out, " %7s", "-");
}

static void write_row(FILE *out, const struct quality *quality, const char *name)
{
	fprintf(out, "%9" PRIu64, quality->samples);
	write_share(out, quality->named, quality->frames);
	write_share(out, quality->whole, quality->walked);
	fputs("  ", out);
	quote_terminal(out, name);
	fputc('\n', out);
}

static void write_note(FILE *out, const char *label, const char *text)
{
	if (!text)
		return;
	fprintf(out, "%29s%s: ", "", label);
	quote_terminal(out, text);
	fputc('\n', out);
}

static void write_notes(FILE *out, const struct quality *quality)
{
	const struct profile_image *image = quality->image;

	write_note(out, "while recording", image->image.problem);
	if (quality->named < quality->frames && image->symbols) {
		const struct symbol_sources *sources = symbol_image_sources(image->symbols);

		write_note(out, "unnamed", sources->lack ?: "no symbol covers those addresses");
		write_note(out, "fix", sources->remedy);
		symbol_image_release(image->symbols);
	}
	for (enum stack_end end = STACK_WHOLE; end < STACK_END_LIMIT; end++) {
		if (!quality->cut_here[end])
			continue;

		_cleanup_free_ char *text = xformat("%" PRIu64 " %s", quality->cut_here[end],
						    stack_end_info(end)->marker);
		write_note(out, "stacks that end here", text);
		write_note(out, "fix", stack_end_info(end)->remedy);
	}
}

static void write_caveats(FILE *out, const struct profile *profile)
{
	_cleanup_(string_vec_free) string_vec sentences = { 0 };

	if (!profile_samples_lost(profile))
		vec_push(&sentences, xstrdup("No samples were lost."));
	profile_caveats(profile, false, &sentences);
	if (profile->endings[STACK_NOT_RECORDED])
		vec_push(&sentences,
			 xformat("%" PRIu64 " samples were recorded without callers: "
				 "use 'sonde ctl --callgraph=DEPTH', or leave out --no-callgraph.",
				 profile->endings[STACK_NOT_RECORDED]));
	if (profile->origin.user_only)
		vec_push(&sentences, xstrdup("The kernel was not sampled, for lack of privilege: "
					     "record as root."));
	fputc('\n', out);
	vec_for_each(sentence, &sentences) {
		quote_terminal(out, *sentence);
		fputc('\n', out);
	}
}

void text_write_quality(FILE *out, const struct profile *profile, const struct text_style *style)
{
	_cleanup_vec_ VEC(struct quality) images = { 0 };
	struct quality all = { 0 };

	vec_reserve(&images, profile->images.count);
	vec_for_each(image, &profile->images)
		vec_push(&images, (struct quality){ .image = image });
	measure(profile, images.items);
	vec_sort(&images, compare_qualities);
	if (!style->no_header)
		fputs("  samples named % whole %  image\n", out);
	vec_for_each(quality, &images) {
		if (!quality->frames)
			continue;
		write_row(out, quality, text_image_name(quality->image, style));
		write_notes(out, quality);
		all.samples += quality->samples;
		all.whole += quality->whole;
		all.walked += quality->walked;
		all.frames += quality->frames;
		all.named += quality->named;
	}
	write_row(out, &all, "(all)");
	write_caveats(out, profile);
}
