#include "ctl/man_page.h"

#include "lib/base/file.h"

static void write_escaped(FILE *out, const char *text)
{
	for (bool at_start = true; *text; at_start = *text++ == '\n') {
		if (at_start && *text == '.')
			fputs("\\&", out);
		if (*text == '\\')
			fputs("\\e", out);
		else if (*text == '-')
			fputs("\\-", out);
		else if (*text == '\'')
			fputs("\\(aq", out);
		else
			fputc(*text, out);
	}
}

/* Indented lines are tables and examples, which keep their layout.  The rest is filled. */
static void write_lines(FILE *out, const char *text)
{
	_cleanup_free_ char *copy = xstrdup(text);
	bool is_verbatim = false;

	for (char *rest = copy; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		if ((*line == ' ') != is_verbatim)
			fputs((is_verbatim = !is_verbatim) ? ".nf\n" : ".fi\n", out);
		write_escaped(out, line);
		fputs(*line ? "\n" : ".PP\n", out);
	}
	if (is_verbatim)
		fputs(".fi\n", out);
}

static void write_head(FILE *out, const char *name, const char *summary)
{
	fprintf(out, ".TH %s 1 \"\" \"%s\" \"sonde manual\"\n.ad l\n.nh\n.SH NAME\n", name,
		PACKAGE_STRING);
	write_escaped(out, name);
	fputs(" \\- ", out);
	write_lines(out, summary);
}

static void write_option(FILE *out, const struct cli_option *option)
{
	_cleanup_free_ char *form = cli_option_form(option);

	fputs(".TP\n\\fB", out);
	write_escaped(out, form + strspn(form, " "));
	fputs("\\fR\n", out);
	write_lines(out, option->help);
}

static void write_command(FILE *out, const char *name, const struct command *command)
{
	_cleanup_vec_ cli_option_list options = { 0 };

	write_head(out, name, command->summary);
	fprintf(out, ".SH SYNOPSIS\n.B sonde %s\n", command->name);
	write_lines(out, command->usage);
	if (command->description) {
		fputs(".SH DESCRIPTION\n", out);
		write_lines(out, command->description);
	}
	fputs(".SH OPTIONS\n", out);
	cli_list_options(command, &options);
	vec_for_each(option, &options)
		if ((*option)->help)
			write_option(out, *option);
	if (command->examples) {
		fputs(".SH EXAMPLES\n", out);
		write_lines(out, command->examples);
	}
	fputs(".SH SEE ALSO\n.BR sonde (1)\n", out);
}

static void write_overview(FILE *out, const struct command *const *commands, size_t count)
{
	write_head(out, "sonde", "profile and trace Linux programs and the kernel");
	fputs(".SH SYNOPSIS\n.B sonde\nCOMMAND [OPTION]...\n.SH DESCRIPTION\n"
	      "sonde records samples and probe hits, with whole stacks, into a session, and reports\n"
	      "on it.  It also runs SystemTap and D scripts on eBPF.\n.SH COMMANDS\n",
	      out);
	for (size_t i = 0; i < count; i++) {
		fprintf(out, ".TP\n.BR sonde\\-%s (1)\n", commands[i]->name);
		write_lines(out, commands[i]->summary);
	}
	fputs(".SH EXIT STATUS\n"
	      "1 after an error and 2 for wrong usage, unless a command's page says otherwise.\n"
	      ".SH FILES\n.TP\n.I ./sonde_data\nThe sessions of\n.BR record .\n"
	      ".TP\n.I /var/lib/sonde\nThe daemon's sessions, settings and log.\n"
	      ".TP\n.I " SONDE_LIBEXECDIR "/compat\n"
	      "OProfile's commands, stap, staprun and dtrace, for PATH.\n"
	      ".SH SEE ALSO\nThe manual starts with README.md in the folder share/doc/sonde.\n",
	      out);
}

struct error *man_pages_write(const char *folder, const struct command *const *commands,
			      size_t count)
{
	struct error *err = make_folders(folder, 0755);

	for (size_t i = 0; !err && i <= count; i++) {
		_cleanup_free_ char *name =
			i < count ? xformat("sonde-%s", commands[i]->name) : xstrdup("sonde");
		_cleanup_free_ char *path = xformat("%s/%s.1", folder, name);
		_cleanup_fclose_ FILE *out = fopen(path, "we");

		if (out && i < count)
			write_command(out, name, commands[i]);
		else if (out)
			write_overview(out, commands, count);
		if (!out || fflush(out) != 0 || ferror(out))
			err = error_os(errno, "cannot write %s", path);
	}
	return err;
}
