#include "trace/tree/format.h"

#include <ctype.h>
#include <inttypes.h>

#include "trace/tree/node.h"

static struct error *parse_size(const char **text, int *ret)
{
	if (**text == '*') {
		++*text;
		*ret = FORMAT_STAR;
	} else if (isdigit((unsigned char)**text)) {
		for (*ret = 0; isdigit((unsigned char)**text); ++*text) {
			*ret = *ret * 10 + **text - '0';
			if (*ret > FORMAT_MAX_WIDTH)
				return error_new("a width or precision is at most %d",
						 FORMAT_MAX_WIDTH);
		}
	}
	return NULL;
}

/* *text follows the %. */
static struct error *parse_conversion(const char **text, struct format_piece *piece)
{
	const char *start = *text;

	for (; **text && strchr("-+ 0#", **text); ++*text) {
		piece->left |= **text == '-';
		piece->plus |= **text == '+';
		piece->space |= **text == ' ';
		piece->zero |= **text == '0';
		piece->alternate |= **text == '#';
	}

	struct error *err = parse_size(text, &piece->width);
	if (!err && **text == '.') {
		++*text;
		piece->precision = 0;
		err = parse_size(text, &piece->precision);
	}
	if (err)
		return err;
	*text += strspn(*text, "l");

	char letter = **text;
	if (!letter || !strchr("diuoxXpscbmM", letter))
		return error_hint(
			error_new("unknown conversion '%%%.*s' in the format",
				  (int)(*text - start) + 1, start),
			"there are %%d %%i %%u %%o %%x %%X %%p %%s %%c %%b %%m %%M and %%%%");
	++*text;
	piece->alternate |= letter == 'p';
	piece->conversion = (char)(letter == 'i' ? 'd' : letter == 'p' ? 'x' : letter);
	return NULL;
}

struct error *format_parse(struct arena *arena, const char *text, const struct format **ret)
{
	struct format *format = arena_alloc(arena, sizeof(*format));
	char *arguments = arena_alloc(arena, strlen(text) + 1);

	format->arguments = arguments;
	format->source = arena_strdup(arena, text);
	while (*text) {
		struct format_piece piece = { .width = FORMAT_ABSENT, .precision = FORMAT_ABSENT };

		if (*text != '%') {
			size_t length = strcspn(text, "%");

			piece.text = arena_copy(arena, text, length);
			text += length;
		} else if (*++text == '%') {
			piece.text = "%";
			text++;
		} else {
			struct error *err = parse_conversion(&text, &piece);
			if (err)
				return err;
			if (piece.width == FORMAT_STAR)
				*arguments++ = 'l';
			if (piece.precision == FORMAT_STAR)
				*arguments++ = 'l';
			*arguments++ = piece.conversion == 's' ? 's' : 'l';
		}
		arena_push(arena, format->pieces, format->piece_count, piece);
	}
	*ret = format;
	return NULL;
}

static int held_to_width(int64_t star)
{
	return (int)MAX(0, MIN(star, FORMAT_MAX_WIDTH));
}

size_t format_memory_size(const struct format_piece *piece, int64_t star)
{
	if (piece->precision == FORMAT_STAR)
		return held_to_width(star);
	return piece->precision == FORMAT_ABSENT ? 1 : piece->precision;
}

static void repeat(FILE *out, char byte, int count)
{
	while (count-- > 0)
		putc(byte, out);
}

static void write_padded(FILE *out, const struct format_piece *piece, const char *bytes,
			 size_t size)
{
	repeat(out, ' ', piece->left ? 0 : piece->width - (int)size);
	fwrite(bytes, 1, size, out);
	repeat(out, ' ', piece->left ? piece->width - (int)size : 0);
}

static const char *number_prefix(const struct format_piece *piece, int64_t value)
{
	switch (piece->conversion) {
	case 'd':
		return value < 0 ? "-" : piece->plus ? "+" : piece->space ? " " : "";
	case 'o':
		return piece->alternate && value ? "0" : "";
	case 'x':
		return piece->alternate ? "0x" : "";
	case 'X':
		return piece->alternate ? "0X" : "";
	default:
		return "";
	}
}

static void write_number(FILE *out, const struct format_piece *piece, int64_t value)
{
	char letter = piece->conversion, digits[24];
	unsigned base = letter == 'o' ? 8 : letter == 'x' || letter == 'X' ? 16 : 10;
	uint64_t rest = letter == 'd' && value < 0 ? -(uint64_t)value : (uint64_t)value;
	const char *prefix = number_prefix(piece, value);
	int count = 0;

	do {
		digits[count++] =
			(letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[rest % base];
		rest /= base;
	} while (rest);

	int zeros = MAX(0, piece->precision - count);
	int padding = MAX(0, piece->width - (int)strlen(prefix) - zeros - count);
	if (piece->zero && !piece->left) {
		zeros += padding;
		padding = 0;
	}
	repeat(out, ' ', piece->left ? 0 : padding);
	fputs(prefix, out);
	repeat(out, '0', zeros);
	while (count)
		putc(digits[--count], out);
	repeat(out, ' ', piece->left ? padding : 0);
}

/* Writes at most four bytes and a NUL.  also lists printable characters that need a backslash. */
static size_t escape(char *out, unsigned char byte, const char *also)
{
	static const char controls[] = "\a\b\f\n\r\t\v", letters[] = "abfnrtv";
	const char *control = byte ? strchr(controls, byte) : NULL;

	if (control)
		return sprintf(out, "\\%c", letters[control - controls]);
	if (byte < ' ' || byte > '~')
		return sprintf(out, "\\%03o", byte);
	return sprintf(out, "%s%c", strchr(also, byte) ? "\\" : "", byte);
}

char *text_escaped(const char *text, int64_t length, bool quoted)
{
	char *result = xmalloc(4 * strlen(text) + sizeof("\"\"..."));
	int64_t used = 0, fits_with_dots;

	if (length <= 0)
		length = INT64_MAX;
	if (quoted)
		result[used++] = '"';
	for (fits_with_dots = used; *text; text++) {
		int64_t size = (int64_t)escape(result + used, *text, "\"\\");

		if (used + size + quoted > length)
			break;
		used += size;
		if (used + 4 <= length)
			fits_with_dots = used;
	}
	if (quoted && *text)
		used = fits_with_dots;
	sprintf(result + used, "%s", !quoted ? "" : *text ? "\"..." : "\"");
	return result;
}

static void write_text(FILE *out, const struct format_piece *piece, const char *bytes, size_t size)
{
	if (!piece->alternate) {
		write_padded(out, piece, bytes, size);
		return;
	}

	_cleanup_free_ char *escaped = xcalloc(4 * size + 1, 1);
	size_t used = 0;
	for (size_t i = 0; i < size; i++)
		used += escape(escaped + used, bytes[i], piece->conversion == 'c' ? "'\\" : "\\");
	write_padded(out, piece, escaped, used);
}

static void write_piece(FILE *out, const struct format_piece *piece, struct format_value value)
{
	char bytes[2 * FORMAT_MAX_WIDTH + 1];
	size_t size = format_memory_size(piece, 0);

	switch (piece->conversion) {
	case 's':
		write_text(out, piece, value.text,
			   piece->precision < 0 ? strlen(value.text) : strnlen(value.text, size));
		break;
	case 'c':
		bytes[0] = (char)value.number;
		write_text(out, piece, bytes, 1);
		break;
	case 'b':
		size = piece->precision > 0 ? piece->precision : piece->width;
		/* Both of sonde's architectures put the low bytes first. */
		fwrite(&value.number, 1, size == 1 || size == 2 || size == 4 ? size : 8, out);
		break;
	case 'm':
		write_padded(out, piece, value.text, size);
		break;
	case 'M':
		bytes[0] = '\0';
		for (size_t i = 0; i < size; i++)
			sprintf(bytes + 2 * i, "%02x", (unsigned char)value.text[i]);
		write_padded(out, piece, bytes, 2 * size);
		break;
	default:
		write_number(out, piece, value.number);
	}
}

void format_write(FILE *out, const struct format *format, const struct format_value *values)
{
	for (unsigned i = 0; i < format->piece_count; i++) {
		struct format_piece piece = format->pieces[i];

		if (!piece.conversion) {
			fputs(piece.text, out);
			continue;
		}
		if (piece.width == FORMAT_STAR)
			piece.width = held_to_width(values++->number);
		if (piece.precision == FORMAT_STAR)
			piece.precision = held_to_width(values++->number);
		write_piece(out, &piece, *values++);
	}
}
