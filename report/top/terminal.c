#define NCURSES_WIDECHAR 1
#include "report/top/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/mman.h>
#include <wchar.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/quote.h"

struct terminal {
	SCREEN *screen;
	int real_stderr, held;
};

struct error *terminal_check(void)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return NULL;
	return error_hint(error_new("top needs a terminal"),
			  "for text to keep, run 'sonde record' and then 'sonde report -l'");
}

struct error *terminal_open(struct terminal **ret)
{
	_cleanup_close_ int held = memfd_create("messages", MFD_CLOEXEC);
	if (held < 0)
		return error_os(errno, "cannot make room for messages");

	setlocale(LC_CTYPE, "");
	SCREEN *screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return error_hint(
			error_new("the terminal type '%s' is unknown", getenv("TERM") ?: ""),
			"set TERM, as in TERM=xterm");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(50);

	*ret = xmalloc(sizeof(**ret));
	**ret = (struct terminal){ screen, fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3),
				   take_fd(&held) };
	dup2((*ret)->held, STDERR_FILENO);
	return NULL;
}

void terminal_close(struct terminal *terminal)
{
	char buffer[4096];
	ssize_t size;

	if (!terminal)
		return;
	endwin();
	delscreen(terminal->screen);
	dup2(terminal->real_stderr, STDERR_FILENO);
	for (off_t at = 0; (size = pread(terminal->held, buffer, sizeof(buffer), at)) > 0;
	     at += size)
		file_write_all(STDERR_FILENO, buffer, size);
	closep(&terminal->real_stderr);
	closep(&terminal->held);
	free(terminal);
}

bool terminal_holds_messages(const struct terminal *terminal)
{
	return lseek(terminal->held, 0, SEEK_CUR) > 0;
}

void terminal_draw_text(const char *text, int columns)
{
	_cleanup_free_ char *visible = quoted_for_terminal(text);

	columns = MIN(columns, COLS - getcurx(stdscr));
	for (const char *at = visible; *at && columns > 0;) {
		wchar_t letter;
		size_t length = mbrtowc(&letter, at, strlen(at), &(mbstate_t){ 0 });

		/* The terminal's locale may not be UTF-8. */
		if (length > MB_CUR_MAX || wcwidth(letter) < 0) {
			letter = L'?';
			length = 1;
		}
		if (wcwidth(letter) > columns)
			break;
		addnwstr(&letter, 1);
		columns -= wcwidth(letter);
		at += length;
	}
	while (columns-- > 0)
		addch(' ');
}
