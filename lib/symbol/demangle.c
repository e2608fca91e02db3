#include "lib/symbol/demangle.h"

#include <ctype.h>

#include "lib/base/cleanup.h"
#include "lib/base/vec.h"

/* Without this, libiberty declares a basename() that clashes with the C library's. */
#define HAVE_DECL_BASENAME 1
/* Its allocators have the names of ours. */
#undef xmalloc
#undef xcalloc
#undef xstrdup
#include <libiberty/demangle.h>
#include <setjmp.h>

/* Back-references let a short name stand for gigabytes of text. */
#define LONGEST_NAME MIB(1)
/* The C++ demangler takes about 100 bytes of stack for each byte of its input. */
#define LONGEST_MANGLED_CXX KIB(16)

struct output {
	VEC(char) text;
	jmp_buf too_long;
};

typedef int demangler(const char *name, int options, demangle_callbackref put, void *context);

static void put_text(const char *text, size_t size, void *context)
{
	struct output *output = context;

	if (output->text.count + size > LONGEST_NAME)
		longjmp(output->too_long, 1);
	vec_reserve(&output->text, size + 1);
	memcpy(output->text.items + output->text.count, text, size);
	output->text.count += size;
	output->text.items[output->text.count] = '\0';
}

static bool run_into(struct output *output, demangler *run, const char *name, int options)
{
	if (setjmp(output->too_long))
		return false;
	return run(name, options, put_text, output);
}

static char *demangle_with(demangler *run, const char *name, int options)
{
	struct output output = { 0 };

	if (!run_into(&output, run, name, options))
		vec_free(&output.text);
	return output.text.items;
}

static char *demangle_rust(const char *name)
{
	/* LLVM adds ".llvm.NUMBER" to names that it shares between units: one more hash. */
	const char *suffix = strstr(name, ".llvm.");
	_cleanup_free_ char *plain =
		xmemdup0(name, suffix ? (size_t)(suffix - name) : strlen(name));

	return demangle_with(rust_demangle_callback, plain, DMGL_NO_OPTS);
}

static char *demangle_cxx(const char *name)
{
	if (strlen(name) > LONGEST_MANGLED_CXX)
		return NULL;
	/* libiberty's own limit refuses every name of over 1,024 bytes. */
	return demangle_with(cplus_demangle_v3_callback, name,
			     DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
}

static void cut_out(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

/* No replacement is longer than what it replaces. */
static void replace_all(char *text, const char *long_form, const char *short_form)
{
	size_t length = strlen(short_form);

	for (char *at = text; (at = strstr(at, long_form)); at += length) {
		cut_out(at + length, at + strlen(long_form));
		memcpy(at, short_form, length); /* NOLINT(bugprone-not-null-terminated-result) */
	}
}

/* What follows the '>' that closes the list which is open at text, or NULL. */
static char *end_of_arguments(char *text)
{
	for (size_t depth = 1; *text; text++) {
		depth += *text == '<';
		if (*text == '>' && --depth == 0)
			return text + 1;
	}
	return NULL;
}

/* Whether the argument at place belongs to one of the standard library's templates. */
static bool is_in_standard_template(const char *text, const char *place)
{
	for (size_t depth = 1; depth && place > text;) {
		place--;
		if (*place == '(' && depth == 1)
			return false;
		depth += *place == '>' || *place == ')';
		depth -= *place == '<' || *place == '(';
	}
	while (place > text && (isalnum((unsigned char)place[-1]) || strchr("_:", place[-1])))
		place--;
	return skip_prefix(place, "std::");
}

/* Drops an argument that starts with opening wherever it is the last of its list. */
static void drop_last_argument(char *text, const char *opening)
{
	for (char *at = text; (at = strstr(at, opening));) {
		char *end = end_of_arguments(at + strlen(opening));

		if (end && skip_prefix(end, " >") && is_in_standard_template(text, at))
			cut_out(at, at > text && at[-1] == '>' ? end : end + 1);
		else
			at++;
	}
}

static void shorten_standard_types(char *text)
{
	/* In the order in which they become the last argument. */
	static const char *const defaults[] = {
		", std::allocator<", ", std::char_traits<", ", std::less<",
		", std::equal_to<",  ", std::hash<",	    ", std::default_delete<",
	};
	static const char *const short_forms[][2] = {
		{ "std::basic_string<char>", "std::string" },
		{ "std::basic_string<wchar_t>", "std::wstring" },
		{ "std::basic_string_view<char>", "std::string_view" },
		{ "std::basic_istream<char>", "std::istream" },
		{ "std::basic_ostream<char>", "std::ostream" },
		{ "std::basic_iostream<char>", "std::iostream" },
		{ "std::basic_streambuf<char>", "std::streambuf" },
		{ "std::basic_stringstream<char>", "std::stringstream" },
		{ "std::basic_istringstream<char>", "std::istringstream" },
		{ "std::basic_ostringstream<char>", "std::ostringstream" },
		{ "std::basic_ifstream<char>", "std::ifstream" },
		{ "std::basic_ofstream<char>", "std::ofstream" },
		{ "std::string >", "std::string>" },
	};

	replace_all(text, "std::__cxx11::", "std::");
	replace_all(text, "std::__1::", "std::");
	replace_all(text, "[abi:cxx11]", "");
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		drop_last_argument(text, defaults[i]);
	for (size_t i = 0; i < ARRAY_SIZE(short_forms); i++)
		replace_all(text, short_forms[i][0], short_forms[i][1]);
}

char *demangle(const char *name, enum demangle_style style)
{
	if (style == DEMANGLE_NONE || !is_mangled(name))
		return sonde_xstrdup(name);

	/* A suffix such as "@plt" is no part of the mangling. */
	size_t length = strcspn(name, "@");
	_cleanup_free_ char *mangled = xmemdup0(name, length);

	/* Rust comes first, because its legacy names are valid C++ names too. */
	_cleanup_free_ char *text = demangle_rust(mangled);
	if (!text) {
		text = demangle_cxx(mangled);
		if (text && style == DEMANGLE_SMART)
			shorten_standard_types(text);
	}
	return text ? xformat("%s%s", text, name + length) : sonde_xstrdup(name);
}
