/* A comparison as a table, and as JSON. */
#include <math.h>

#include "lib/base/quote.h"
#include "report/compare/comparison.h"
#include "report/export/json_text.h"

static const char *verdict_of(const struct change *change)
{
	return !change_is_beyond_noise(change) ? "same" : change->low > 0 ? "slower" : "faster";
}

static double percent(const struct change *change, double amount)
{
	return 100 * amount / change->before;
}

static bool measures_time(const struct comparison *comparison)
{
	return streq(comparison->unit, "seconds");
}

static void print_row(FILE *out, const struct comparison *comparison, const struct change *change,
		      const char *name)
{
	double scale = measures_time(comparison) ? 1000 : 1,
	       difference = change->after - change->before;

	fprintf(out, "%11.1f %11.1f %+11.1f %10.1f ", scale * change->before, scale * change->after,
		scale * difference, scale * (change->high - difference));
	if (change->before > 0)
		fprintf(out, "%+8.1f%%", percent(change, difference));
	else
		fprintf(out, "%9s", "new");
	fputs(change_is_beyond_noise(change) ? " * " : "   ", out);
	quote_terminal(out, name);
	fputc('\n', out);
}

static void print_side(FILE *out, const struct comparison *comparison, enum compared_side side)
{
	fprintf(out, "%s (%zu run%s): ", side == BEFORE ? "A" : "B", comparison->runs[side],
		comparison->runs[side] == 1 ? "" : "s");
	quote_terminal(out, comparison->targets[side]);
	fputc('\n', out);
}

static void print_verdict(FILE *out, const struct comparison *comparison)
{
	const struct change *total = &comparison->total.change;
	double amount = percent(total, total->after - total->before);

	if (!change_is_beyond_noise(total))
		fputs("No change beyond the noise", out);
	else if (measures_time(comparison))
		fprintf(out, "B is %s: it takes %.1f%% %s time", verdict_of(total), fabs(amount),
			amount > 0 ? "more" : "less");
	else
		fprintf(out, "B has %.1f%% %s", fabs(amount), amount > 0 ? "more" : "less");
	if (total->before > 0)
		fprintf(out, " (95%% interval %+.1f%% to %+.1f%%)", percent(total, total->low),
			percent(total, total->high));
	fputs(".\n", out);
	if (comparison_fails(comparison))
		fprintf(out, "That is above the limit of %g%%.\n", comparison->fail_above);
	else if (comparison->fail_above >= 0 && total->low <= 0 &&
		 100 * total->high > comparison->fail_above * total->before)
		fprintf(out,
			"The noise could hide more than the limit of %g%%; more runs narrow it.\n",
			comparison->fail_above);
	if (comparison->runs[BEFORE] == 1 || comparison->runs[AFTER] == 1)
		fputs("One run shows only the noise of sampling; --run also measures that between runs.\n",
		      out);
}

void comparison_print_text(FILE *out, const struct comparison *comparison, size_t most_functions)
{
	size_t count = comparison->functions.count, shown = MIN(count, most_functions);

	print_side(out, comparison, BEFORE);
	print_side(out, comparison, AFTER);
	quote_terminal(out, comparison->event);
	fputs(", in ", out);
	quote_terminal(out, measures_time(comparison) ? "milliseconds" : comparison->unit);
	fprintf(out, " for each run, %s callees; * is beyond the noise\n\n",
		comparison->inclusive ? "with" : "without");
	fprintf(out, "%11s %11s %11s %10s %9s   function\n", "A", "B", "change", "+/-", "of A");
	print_row(out, comparison, &comparison->total.change, "(total)");
	for (size_t i = 0; i < shown; i++)
		print_row(out, comparison, &comparison->functions.items[i].change,
			  comparison->functions.items[i].key);
	if (shown < count)
		fprintf(out, "(%zu more with smaller changes; see --top)\n", count - shown);
	fputc('\n', out);
	print_verdict(out, comparison);
}

static void write_change(struct json *json, const struct change *change)
{
	json_real(json, "a", change->before);
	json_real(json, "b", change->after);
	json_real(json, "change", change->after - change->before);
	json_real(json, "low", change->low);
	json_real(json, "high", change->high);
	if (change->before > 0)
		json_real(json, "percent", percent(change, change->after - change->before));
	else
		json_string(json, "percent", NULL);
	json_string(json, "verdict", verdict_of(change));
}

void comparison_print_json(FILE *out, const struct comparison *comparison)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_string(&json, "event", comparison->event);
	json_string(&json, "unit", comparison->unit);
	json_bool(&json, "inclusive", comparison->inclusive);
	json_string(&json, "verdict", verdict_of(&comparison->total.change));
	json_bool(&json, "failed", comparison_fails(comparison));
	for (enum compared_side side = BEFORE; side <= AFTER; side++) {
		json_open(&json, side == BEFORE ? "a" : "b", '{');
		json_string(&json, "target", comparison->targets[side]);
		json_number(&json, "runs", comparison->runs[side]);
		json_close(&json, '}');
	}
	json_open(&json, "total", '{');
	write_change(&json, &comparison->total.change);
	json_close(&json, '}');
	json_open(&json, "functions", '[');
	vec_for_each(function, &comparison->functions) {
		json_open_row(&json);
		json_string(&json, "name", function->key);
		write_change(&json, &function->change);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_open(&json, "caveats", '[');
	vec_for_each(caveat, &comparison->caveats)
		json_string(&json, NULL, *caveat);
	json_close(&json, ']');
	json_close(&json, '}');
	fputc('\n', out);
}
