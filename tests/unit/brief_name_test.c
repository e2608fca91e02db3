#include "report/export/brief_name.h"

#include "lib/base/cleanup.h"
#include "lib/base/macros.h"
#include "tests/unit/unit.h"

static void only_the_scopes_and_the_name_are_left(void **state)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "kiln::fire(int, char const*) const", "kiln::fire" },
		{ "std::pair<int, int> kiln::glaze<std::map<int, int> >(int) [clone .cold]",
		  "kiln::glaze" },
		{ "void (anonymous namespace)::load<3>()", "load" },
		{ "kiln::(anonymous namespace)::load()", "kiln::load" },
		{ "kiln::fire() const::{lambda(int)#1}::operator()(int) const",
		  "kiln::fire::{lambda#1}::operator()" },
		{ "std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<" },
		{ "kiln::operator->() const", "kiln::operator->" },
		{ "operator new[](unsigned long)", "operator new[]" },
		{ "<alloc::vec::Vec<T> as core::ops::Drop>::drop",
		  "<alloc::vec::Vec<T> as core::ops::Drop>::drop" },
		{ "cut<short(", "cut" },
		{ "(", "(" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		_cleanup_free_ char *brief = brief_name(cases[i][0]);

		assert_string_equal(brief, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_scopes_and_the_name_are_left),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
