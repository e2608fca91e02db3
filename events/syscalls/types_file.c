/* The arguments of calls on files and descriptors. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "events/syscalls/types.h"

#define PERMISSIONS 0777

static void put_at(const struct operand *o)
{
	if ((int)o->value == AT_FDCWD)
		put(o->out, "AT_FDCWD");
	else
		put_signed(o->out, (int)o->value);
}

static void put_mode(const struct operand *o)
{
	put_format(o->out, "%#03o", (uint16_t)o->value);
}

static bool creates_file(uint64_t flags)
{
	return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

/* The flags come just before the mode. */
static bool open_has_mode(const struct call_view *view)
{
	unsigned i = 1;

	while (view->call->arguments[i].type->is_used != open_has_mode)
		i++;
	return creates_file(view->registers[i - 1]);
}

static void put_type_and_mode(text_buffer *out, unsigned mode)
{
	if (mode & ~PERMISSIONS) {
		put_named(out, "file_type", mode & ~PERMISSIONS);
		put(out, "|");
	}
	put_format(out, "%#03o", mode & PERMISSIONS);
}

static void put_file_mode(const struct operand *o)
{
	put_type_and_mode(o->out, (uint16_t)o->value);
}

static void put_open_how(const struct operand *o)
{
	const struct open_how *how = o->data;

	put(o->out, "{flags=");
	put_named(o->out, "open_flags", how->flags);
	if (how->mode || creates_file(how->flags))
		put_format(o->out, ", mode=%#03llo", how->mode);
	put(o->out, ", resolve=");
	put_named(o->out, "resolve_flags", how->resolve);
	put(o->out, "}");
}

static void put_stat(const struct operand *o)
{
	const struct stat *status = o->data;

	put(o->out, "{st_mode=");
	put_type_and_mode(o->out, status->st_mode);
	if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode))
		put_format(o->out, ", st_rdev=makedev(%#x, %#x), ...}", major(status->st_rdev),
			   minor(status->st_rdev));
	else
		put_format(o->out, ", st_size=%ld, ...}", status->st_size);
}

static void put_statx(const struct operand *o)
{
	const struct statx *status = o->data;

	put(o->out, "{stx_mask=");
	put_named(o->out, "statx_mask", status->stx_mask);
	put(o->out, ", stx_attributes=");
	put_named(o->out, "statx_attributes", status->stx_attributes);
	put(o->out, ", stx_mode=");
	put_type_and_mode(o->out, status->stx_mode);
	put_format(o->out, ", stx_size=%" PRIu64 ", ...}", (uint64_t)status->stx_size);
}

static void put_fd_pair(const struct operand *o)
{
	const int *fds = o->data;

	put_format(o->out, "[%d, %d]", fds[0], fds[1]);
}

static int fcntl_command(const struct call_view *view)
{
	return (int)view->registers[1];
}

static bool fcntl_has_argument(const struct call_view *view)
{
	switch (fcntl_command(view)) {
	case F_GETFD:
	case F_GETFL:
	case F_GETOWN:
	case F_GETSIG:
	case F_GETLEASE:
	case F_GETPIPE_SZ:
	case F_GET_SEALS:
		return false;
	default:
		return true;
	}
}

/* A question about a lock is shown with its answer, once that has come. */
static void put_lock(const struct operand *o, bool is_question)
{
	const struct piece *answer = is_question ? operand_piece_in(o, o->view->at_exit) : NULL;
	const struct flock *lock = answer ? (const void *)answer->data : o->data;

	if (!lock || o->view->abi != SYSCALL_NATIVE) {
		put_address(o->out, o->value);
		return;
	}
	put(o->out, "{l_type=");
	put_choice(o->out, "lock_type", lock->l_type);
	put(o->out, ", l_whence=");
	put_choice(o->out, "whence", lock->l_whence);
	put_format(o->out, ", l_start=%ld, l_len=%ld", lock->l_start, lock->l_len);
	if (answer)
		put_format(o->out, ", l_pid=%d", lock->l_pid);
	put(o->out, "}");
}

static void put_fcntl_argument(const struct operand *o)
{
	switch (fcntl_command(o->view)) {
	case F_SETFD:
		put_named(o->out, "descriptor_flags", (uint32_t)o->value);
		break;
	case F_SETFL:
		put_named(o->out, "open_flags", (uint32_t)o->value);
		break;
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
	case F_SETOWN:
	case F_SETPIPE_SZ:
		put_signed(o->out, (int)o->value);
		break;
	case F_GETLK:
	case F_OFD_GETLK:
		put_lock(o, true);
		break;
	case F_SETLK:
	case F_SETLKW:
	case F_OFD_SETLK:
	case F_OFD_SETLKW:
		put_lock(o, false);
		break;
	default:
		put_hex(o->out, o->value);
	}
}

static void put_fcntl_result(const struct operand *o)
{
	int command = fcntl_command(o->view);

	if (command != F_GETFL && (command != F_GETFD || o->value == 0)) {
		put_signed(o->out, (int64_t)o->value);
		return;
	}
	put_hex(o->out, o->value);
	put(o->out, " (flags ");
	put_named(o->out, command == F_GETFL ? "open_flags" : "descriptor_flags", o->value);
	put(o->out, ")");
}

static void put_pollfds(const struct operand *o)
{
	const struct pollfd *fds = o->data;
	size_t count = o->size / sizeof(*fds);

	put(o->out, "[");
	for (size_t i = 0; i < count; i++) {
		put_format(o->out, "%s{fd=%d", i > 0 ? ", " : "", fds[i].fd);
		if (fds[i].fd >= 0) {
			put(o->out, ", events=");
			put_named(o->out, "poll_events", (uint16_t)fds[i].events);
		}
		put(o->out, "}");
	}
	put(o->out, count < (uint32_t)operand_next(o) ? ", ...]" : "]");
}

static void put_select_result(const struct operand *o)
{
	put_unsigned(o->out, o->value);
	if (o->value == 0)
		put(o->out, " (Timeout)");
}

static void put_poll_result(const struct operand *o)
{
	struct pieces after = o->view->at_exit;
	const struct piece *piece = pieces_next(&after, 0);
	uint64_t shown = 0;

	put_select_result(o);
	if (o->value == 0 || !piece || !piece->is_read)
		return;

	const struct pollfd *fds = (const void *)piece->data;
	put(o->out, " ([");
	for (size_t i = 0; i < piece->size / sizeof(*fds); i++) {
		if (!fds[i].revents)
			continue;
		put_format(o->out, "%s{fd=%d, revents=", shown++ > 0 ? ", " : "", fds[i].fd);
		put_named(o->out, "poll_events", (uint16_t)fds[i].revents);
		put(o->out, "}");
	}
	if (shown < o->value)
		put(o->out, shown > 0 ? ", ..." : "...");
	put(o->out, "])");
}

static void put_fd_set(const struct operand *o)
{
	const uint8_t *bits = o->data;
	const char *separator = "";
	size_t count = (uint32_t)o->view->registers[0];

	put(o->out, "[");
	for (size_t fd = 0; fd < MIN(count, 8 * o->size); fd++) {
		if (bits[fd / 8] >> fd % 8 & 1) {
			put_format(o->out, "%s%zu", separator, fd);
			separator = " ";
		}
	}
	put(o->out, count > 8 * o->size ? " ...]" : "]");
}

static void put_one_epoll_event(text_buffer *out, const struct epoll_event *event)
{
	put(out, "{events=");
	put_named(out, "epoll_mask", event->events);
	put_format(out, ", data={u32=%u, u64=%" PRIu64 "}}", event->data.u32, event->data.u64);
}

static void put_epoll_event(const struct operand *o)
{
	if ((int)o->view->registers[1] == EPOLL_CTL_DEL)
		put_address(o->out, o->value);
	else
		put_one_epoll_event(o->out, o->data);
}

static void put_epoll_events(const struct operand *o)
{
	const struct epoll_event *events = o->data;
	size_t count = o->size / sizeof(*events);

	put(o->out, "[");
	for (size_t i = 0; i < count; i++) {
		if (i > 0)
			put(o->out, ", ");
		put_one_epoll_event(o->out, &events[i]);
	}
	put(o->out, count < (uint64_t)o->view->result ? ", ...]" : "]");
}

const struct syscall_type file_types[] = {
	{ "at", .print = put_at },
	{ "mode", .print = put_mode },
	{ "open_mode", put_mode, .is_used = open_has_mode },
	{ "file_mode", .print = put_file_mode },
	{ "open_how", put_open_how, .shape = SHAPE_STRUCT, .size = sizeof(struct open_how) },
	{ "stat", put_stat, .shape = SHAPE_STRUCT, .size = offsetof(struct stat, st_blocks),
	  .native_only = true },
	{ "statx", put_statx, .shape = SHAPE_STRUCT, .size = offsetof(struct statx, stx_blocks) },
	{ "fd_pair", put_fd_pair, .shape = SHAPE_STRUCT, .size = 2 * sizeof(int) },
	{ "fcntl_arg", put_fcntl_argument, .shape = SHAPE_STRUCT, .size = sizeof(struct flock),
	  .is_used = fcntl_has_argument, .prints_unread = true },
	{ "fcntl_result", .print = put_fcntl_result },
	{ "pollfds", put_pollfds, .shape = SHAPE_ARRAY, .size = sizeof(struct pollfd) },
	{ "poll_result", .print = put_poll_result },
	{ "fd_set", put_fd_set, .shape = SHAPE_STRUCT, .size = sizeof(fd_set) },
	{ "select_result", .print = put_select_result },
	{ "epoll_event", put_epoll_event, .shape = SHAPE_STRUCT,
	  .size = sizeof(struct epoll_event) },
	{ "epoll_events", put_epoll_events, .shape = SHAPE_ARRAY,
	  .size = sizeof(struct epoll_event) },
	{ 0 },
};
