/* Properties of the script front end, on seeded random input. */
#include <regex.h>

#include "lib/base/parse.h"
#include "tests/unit/unit.h"
#include "trace/check/check.h"
#include "trace/tree/regex.h"

#define PICK(seed, array) (array)[next_random(seed) % ARRAY_SIZE(array)]

static void append_pattern(char **pattern, uint64_t *seed, int depth)
{
	static const char *const atoms[] = { "a",    "b",    "c",	    ".",
					     "[ab]", "[^a]", "[[:digit:]]", "\\." };
	static const char *const repeats[] = { "", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}" };

	for (int count = 1 + (int)(next_random(seed) % 3); count; count--) {
		if (depth && next_random(seed) % 3 == 0) {
			append_format(pattern, "(");
			append_pattern(pattern, seed, depth - 1);
			append_format(pattern, "|");
			append_pattern(pattern, seed, depth - 1);
			append_format(pattern, ")");
		} else {
			append_format(pattern, "%s", PICK(seed, atoms));
		}
		append_format(pattern, "%s", PICK(seed, repeats));
	}
}

static void the_dfa_agrees_with_the_c_library(void **state)
{
	static const char letters[] = { 'a', 'a', 'b', 'c', '1', '.', '\0' };
	unsigned outcomes[2] = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 400; round++) {
		_cleanup_(arena_free) struct arena arena = { 0 };
		_cleanup_free_ char *pattern = xstrdup(round & 1 ? "^" : "");
		const struct regex *ours = NULL;
		regex_t theirs;

		append_pattern(&pattern, &seed, 1);
		append_format(&pattern, "%s", round & 2 ? "$" : "");
		assert_succeeds(regex_compile(&arena, pattern, &ours));
		assert_int_equal(regcomp(&theirs, pattern, REG_EXTENDED | REG_NOSUB), 0);
		for (int i = 0; i < 40; i++) {
			char text[10] = "";

			for (size_t k = 0; k + 1 < sizeof(text); k++)
				text[k] = PICK(&seed, letters);

			bool matches = regexec(&theirs, text, 0, NULL, 0) == 0;
			if (regex_matches(ours, text) != matches)
				fail_msg("'%s' on '%s' should give %d", pattern, text, matches);
			outcomes[matches]++;
		}
		regfree(&theirs);
	}
	assert_true(outcomes[0] > 1000 && outcomes[1] > 1000);
}

static void an_expression_that_explodes_is_refused(void **state)
{
	_cleanup_(arena_free) struct arena arena = { 0 };
	const struct regex *regex;

	assert_fails_with(regex_compile(&arena, "a.{40}$", &regex), "too complex");
	assert_fails_with(regex_compile(&arena, "(((){255}){255}){255}", &regex), "too complex");
}

/* With a space after each token. */
static const char sample_text[] =
	"@define m ( v ) %( @v + 1 %) global a % [ 4 ] , s , n = 1 "
	"function f ( x ) { return x ? f ( x - 1 ) : @m ( n ) } "
	"probe p = begin if ( n ) { y = \"t\" } "
	"probe p , { end , error } ? { a [ y , 1 ] = f ( 2 ) s <<< n ++ ; "
	"foreach ( [ k , j - ] in a [ * , 1 ] limit 2 ) printf ( \"%s\" , k ) "
	"foreach ( b in @hist_log ( s ) ) print ( @hist_log ( s ) [ b ] ) "
	"try { delete a } catch ( e ) { z = w = @defined ( $q -> r ) || e =~ \"a\" } "
	"%( 1 == 1 %? next %: break %) } ";

static struct error *check_text(const char *text)
{
	_cleanup_(library_destroyp) struct library *library = library_create(NULL, 0, NULL);
	struct check_options options = { .limits = limits_default() };
	const struct script *script;
	struct unit *unit;

	return stap_parse(&library->reader, library_source(library, "t", text), &unit)
		       ?: check_script(library, unit, &options, &script);
}

static void damaged_scripts_are_checked_or_refused_with_a_place(void **state)
{
	_cleanup_(string_vec_free) string_vec sample = { 0 };
	unsigned accepted = 0;
	uint64_t seed = 2;

	split_list(sample_text, ' ', &sample);
	for (int round = 0; round < 6000; round++) {
		_cleanup_free_ char *text = NULL;
		size_t size, damaged = next_random(&seed) % sample.count;
		FILE *out = open_memstream(&text, &size);

		for (size_t i = 0; i < sample.count; i++) {
			if (round && i == damaged && round % 4)
				fprintf(out, "%s ",
					sample.items[next_random(&seed) % sample.count]);
			if (!round || i != damaged || round % 4 == 1)
				fprintf(out, "%s ", sample.items[i]);
		}
		fclose(out);

		_cleanup_(error_freep) struct error *err = check_text(text);
		if (err &&
		    (!round || !skip_prefix(err->message, "t:1:") || !strchr(err->hint, '^')))
			fail_msg("%s\n%s", text, err->message);
		accepted += !err;
	}
	assert_in_range(accepted, 100, 3000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_dfa_agrees_with_the_c_library),
		cmocka_unit_test(an_expression_that_explodes_is_refused),
		cmocka_unit_test(damaged_scripts_are_checked_or_refused_with_a_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
