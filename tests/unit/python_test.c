#include "tests/unit/unit.h"

#include "lib/python/objects.h"

static const struct python_layout layout = { .ascii_data = 40, .text_data = 56 };

static void check_text(const char *expected, unsigned state, size_t length, const void *data,
		       size_t size)
{
	uint8_t object[128] = {
		[PYTHON_OBJECT_LENGTH] = (uint8_t)length, [PYTHON_TEXT_STATE] = (uint8_t)state
	};
	size_t head = state & PYTHON_TEXT_ASCII ? layout.ascii_data : layout.text_data;

	memcpy(object + head, data, size);

	_cleanup_free_ char *text = python_text(&layout, cursor_of(object, head + size));
	assert_string_equal(text ?: "(none)", expected);
}

static unsigned of_width(unsigned width)
{
	return PYTHON_TEXT_COMPACT | width << PYTHON_TEXT_WIDTH_SHIFT;
}

static void text_of_every_width_becomes_utf8(void **state)
{
	check_text("main", of_width(1) | PYTHON_TEXT_ASCII, 4, "main", 4);
	check_text("Größe", of_width(1), 5, "Gr\xf6\xdf\x65", 5);
	check_text("λ計", of_width(2), 2, (uint16_t[]){ 0x3bb, 0x8a08 }, 4);
	check_text("a𠮷", of_width(4), 2, (uint32_t[]){ 'a', 0x20bb7 }, 8);
	check_text("\xff", of_width(2), 1, (uint16_t[]){ 0xdcff }, 2);
}

static void text_ends_with_its_copy_and_other_kinds_have_none(void **state)
{
	check_text("ma", of_width(1) | PYTHON_TEXT_ASCII, 200, "ma", 2);
	check_text("(none)", of_width(0), 2, "ma", 2);
	check_text("(none)", 1 << PYTHON_TEXT_WIDTH_SHIFT, 2, "ma", 2);
}

static void lines_follow_every_form_of_entry(void **state)
{
	static const uint8_t entries[] = {
		0x80, 0x00,			    /* 1 unit, on the same line */
		0xd9, 0x04, 0x08,		    /* 2 units, a line on */
		0xe8, 0x48, 0x03,		    /* 1 unit, 100 lines on */
		0xf8,				    /* 1 unit, nowhere */
		0xf0, 0x07, 0x00, 0x45, 0x01, 0x02, /* 1 unit, 3 lines back */
	};
	static const uint32_t expected[] = { 10, 10, 11, 11, 111, 0, 108, 0 };
	uint8_t object[PYTHON_BYTES_DATA + sizeof(entries)] = { 0 };

	memcpy(object + PYTHON_BYTES_DATA, entries, sizeof(entries));
	for (int64_t i = 0; i < (int64_t)ARRAY_SIZE(expected); i++)
		assert_int_equal(python_line(cursor_of(object, sizeof(object)), 10, 2 * (i - 1)),
				 expected[i]);
	/* Cut within the third entry. */
	assert_int_equal(python_line(cursor_of(object, PYTHON_BYTES_DATA + 7), 10, 6), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_of_every_width_becomes_utf8),
		cmocka_unit_test(text_ends_with_its_copy_and_other_kinds_have_none),
		cmocka_unit_test(lines_follow_every_form_of_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
