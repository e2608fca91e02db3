/* D's aggregations: the statement that feeds one, and the functions that print and cut it. */
#include <inttypes.h>

#include "trace/d/parser.h"

struct d_variable *d_aggregation(struct d_parser *p)
{
	d_expect(p, "@");
	return d_variable(p, D_CODE(p, "@%s", d_word(p)));
}

static const char *linear_bucket(struct d_parser *p, struct d_variable *a, const char *sample)
{
	int64_t bounds[3] = { 0, 0, 1 };

	for (unsigned i = 0; i < 3 && (i < 2 || d_peek(p) == ','); i++) {
		d_expect(p, ",");
		bounds[i] = d_constant_argument(p);
		if (bounds[i] != (int32_t)bounds[i])
			d_fail(p, "the bounds and step of lquantize( ) must fit in 32 bits");
	}
	if (p->err || bounds[0] >= bounds[1] || bounds[2] < 1 ||
	    (bounds[1] - bounds[0]) / bounds[2] > UINT16_MAX)
		d_fail(p, "lquantize( ) needs low < high, and 1 to 65535 steps between them");
	if (a->step && (a->low != bounds[0] || a->high != bounds[1] || a->step != bounds[2]))
		d_fail(p, "lquantize( ) has other bounds elsewhere for %s", a->name);
	a->low = bounds[0];
	a->high = bounds[1];
	a->step = bounds[2];
	return D_CODE(p, "_linear(%s, %" PRId64 ", %" PRId64 ", %" PRId64 ")", sample, a->low,
		      a->high, a->step);
}

const char *d_aggregate(struct d_parser *p)
{
	static const char *const names[] = { NULL,  "count",  "sum",	  "avg",      "min",
					     "max", "stddev", "quantize", "lquantize" };
	struct d_variable *a = d_aggregation(p);
	const char *keys = d_keys(p, a);
	enum d_function function = D_COUNT;

	d_expect(p, "=");
	while (function <= D_LQUANTIZE && !d_accept(p, names[function]))
		function++;
	if (function > D_LQUANTIZE)
		d_fail(p, "%s must be assigned an aggregating function, such as count( )", a->name);
	else if (a->function && a->function != function)
		d_fail(p, "aggregation redefined: %s is %s( ) elsewhere", a->name,
		       names[a->function]);
	a->function = MIN(function, D_LQUANTIZE);
	d_expect(p, "(");

	const char *sample = function == D_COUNT ? "1" : d_integer(p).code;
	keys = *keys ? keys : "0";
	if (d_is_distribution(a)) {
		keys = D_CODE(p, "%s, %s", keys,
			      function == D_QUANTIZE ? D_CODE(p, "_power(%s)", sample)
						     : linear_bucket(p, a, sample));
		sample = d_accept(p, ",") ? d_integer(p).code : "1";
	}
	d_expect(p, ")");
	if (function == D_STDDEV)
		return D_CODE(p, "%s_spread(%s, %s)", a->symbol, keys, sample);
	return D_CODE(p, "%s[%s] %s %s", a->symbol, keys,
		      function >= D_AVG && function <= D_STDDEV ? "<<<" : "+=", sample);
}

/*
 * Beside the samples in @all, @zeroed has the keys that clear() kept, and @rank is scratch.  A
 * distribution has one more key, the bucket.
 */
static const char functions[] =
	"global @all[@size], @zeroed[@size], @rank[@twice]\n"
	"function @all_send() {\n"
	" foreach ([@every] in @all) { @tell warn(sprintf(\"r%d %d\", @bucket, @value)) }\n"
	" foreach ([@keys] in @zeroed) { @tell warn(\"r0 0\") } }\n"
	"function @all_clear() { foreach ([@every] in @all) @zeroed[@keys] = 1; @empty }\n"
	"function @all_trunc(n:long) { if (!n) { @empty; delete @zeroed; return }\n"
	" foreach ([@keys] in @zeroed) @rank[@keys] = 0;\n"
	" foreach ([@every] in @all) @rank[@keys] += (n < 0 ? -1 : 1) * @value * @weight;\n"
	" foreach ([@keys] in @rank-) if (++seen > (n < 0 ? -n : n)) { @remove; delete @zeroed[@keys] }\n"
	" delete @rank }\n";

_Static_assert(D_ROW == 'r', "the functions above send rows");

/* The variance of large samples does not fit in 64 bits, but that of their high bits does. */
static const char stddev_functions[] =
	"global @all_coarse[@size]\n"
	"function @all_spread(@keys, x) { @all[@keys] <<< x; @all_coarse[@keys] <<< x >> 16 }\n";

static const char *const values[] = {
	[D_AVG] = "@avg(@all[@keys])",
	[D_MIN] = "@min(@all[@keys])",
	[D_MAX] = "@max(@all[@keys])",
	[D_STDDEV] =
		"_variance(@count(@all[@keys]), @variance(@all[@keys]), @variance(@all_coarse[@keys]))",
	[D_LQUANTIZE] = NULL,
};

struct word {
	const char *name, *text;
};

/* The last word has no name.  Their texts may hold words. */
static void write_filled(FILE *out, const char *form, const struct word *words)
{
	while (*form) {
		const struct word *word = words;

		while (word->name && !skip_prefix(form, word->name))
			word++;
		if (word->name)
			write_filled(out, word->text, words);
		else
			putc(*form, out);
		form += word->name ? strlen(word->name) : 1;
	}
}

void d_write_aggregation(FILE *out, struct d_program *program, const struct d_variable *a)
{
	struct arena *arena = &program->arena;
	bool has_buckets = d_is_distribution(a), has_coarse = a->function == D_STDDEV;
	const char *keys = "k0", *zeros = d_zero(a->keys[0]), *tell = "";
	unsigned size = d_entries(program->aggregation_size);

	for (unsigned i = 0; i < a->key_count; i++) {
		tell = arena_format(arena, "%swarn(sprint(\"%c%u\", k%u)); ", tell, D_KEY, i, i);
		if (i) {
			keys = arena_format(arena, "%s, k%u", keys, i);
			zeros = arena_format(arena, "%s, %s", zeros, d_zero(a->keys[i]));
		}
	}

	const struct word words[] = {
		{ "@all", a->symbol },
		{ "@zeroed", "@all_zeroed" },
		{ "@rank", "@all_rank" },
		{ "@size", arena_format(arena, "%u", size) },
		{ "@twice", arena_format(arena, "%u", 2 * size) },
		{ "@keys", keys },
		{ "@tell", tell },
		{ "@every", has_buckets ? "@keys, b" : "@keys" },
		{ "@bucket", has_buckets ? "b" : "0" },
		{ "@weight", has_buckets ? "b" : "1" },
		{ "@value", values[a->function] ?: "@all[@every]" },
		{ "@empty", has_coarse ? "delete @all; delete @all_coarse" : "delete @all" },
		{ "@remove", has_buckets  ? "delete @all[@keys, *]"
			     : has_coarse ? "delete @all[@keys]; delete @all_coarse[@keys]"
					  : "delete @all[@keys]" },
		{ 0 },
	};
	write_filled(out, functions, words);
	write_filled(out, has_coarse ? stddev_functions : "", words);

	/* The dead code gives the keys their types, even if no probe matches. */
	const char *feed =
		has_coarse ? arena_format(arena, "@all_spread(%s, 0)", zeros)
			   : arena_format(arena, "@all[%s%s] %s 0", zeros, has_buckets ? ", 0" : "",
					  values[a->function] ? "<<<" : "+=");
	write_filled(out,
		     arena_format(arena,
				  "probe end(1) { if (_never) { %s; @all_clear(); @all_trunc(1) }\n"
				  " @all_send(); warn(\"%c%u\") }\n",
				  feed, D_FINAL, a->index),
		     words);
}
