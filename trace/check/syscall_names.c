#include "trace/check/syscall_names.h"

#include <stdio.h>

#include "events/syscalls/types.h"
#include "lib/base/cleanup.h"

const struct syscall_synonym syscall_synonyms[] = {
	{ "pread", "pread64", true },	   { "pwrite", "pwrite64", true },
	{ "fstatat", "newfstatat", true }, { "send", "sendto", false },
	{ "recv", "recvfrom", false },	   { 0 },
};

const char *const spelled_sets[] = {
	"open_flags",  "protection",  "map_flags", "access_mode",   "whence",
	"family",      "socket_type", "at_flags",  "fcntl_command", "futex_operation",
	"sigmask_how", "clock",	      NULL,
};

/* Where SystemTap's names are not the table's: the calls, and their first arguments. */
static const struct {
	const char *calls, *arguments;
} renamed[] = {
	{ " open stat lstat chroot utime utimes mknod acct ", "filename" },
	{ " openat openat2 newfstatat statx utimensat ", "dfd filename" },
	{ " access creat mkdir rmdir unlink ", "pathname" },
	{ " faccessat faccessat2 mkdirat mknodat fchmodat ", "dirfd pathname" },
	{ " unlinkat ", "dfd pathname flag" },
	{ " rename link symlink ", "oldpath newpath" },
	{ " renameat renameat2 linkat ", "olddfd oldname newdfd newname" },
	{ " chown lchown ", "path owner group" },
	{ " fchown ", "fd owner group" },
	{ " truncate ", "path length" },
	{ " ftruncate ", "fd length" },
	{ " readv writev preadv pwritev preadv2 pwritev2 ", "fd vector" },
	{ " lseek ", "fildes" },
	{ " dup ", "oldfd" },
	{ " dup2 dup3 ", "oldfd newfd" },
	{ " ioctl ", "fd request argp" },
	{ " mount ", "source target filesystemtype mountflags" },
	{ " poll ", "ufds nfds" },
	{ " select pselect6 ", "n readfds writefds exceptfds" },
	{ " epoll_ctl ", "epfd op" },
	{ " epoll_wait epoll_pwait epoll_pwait2 ", "epfd events maxevents" },
	{ " io_submit ", "ctx_id nr iocbpp" },
	{ " io_getevents ", "ctx_id min_nr nr" },
	{ " execve ", "filename" },
	{ " execveat ", "fd filename" },
	{ " wait4 ", "pid status options rusage" },
	{ " futex ", "futex op val utime uaddr2 val3" },
	{ " mmap mmap2 ", "start len prot" },
	{ " mprotect ", "addr len prot" },
	{ " munmap madvise msync ", "start length" },
	{ " brk ", "brk" },
	{ " tkill ", "pid" },
	{ " tgkill ", "tgid pid" },
	{ " bind ", "sockfd my_addr addrlen" },
	{ " connect ", "sockfd serv_addr addrlen" },
	{ " accept accept4 ", "sockfd addr addrlen" },
	{ " listen ", "sockfd" },
	{ " sendto ", "s buf len flags to tolen" },
	{ " recvfrom ", "s buf len flags addr addrlen" },
	{ " sendmsg recvmsg ", "s msg" },
	{ " sendmmsg recvmmsg ", "s mmsg vlen" },
	{ " shutdown getsockname getpeername ", "s" },
	{ " setsockopt getsockopt ", "fd level optname optval optlen" },
	{ " semop semtimedop ", "semid sops nsops" },
	{ " nanosleep ", "req rem" },
	{ " clock_nanosleep ", "which_clock flags req rem" },
	{ " delete_module ", "name_user" },
};

/* In every other call.  "name" is taken, for the call's own. */
static const char *const respelled[][2] = {
	{ "dirfd", "dfd" },  { "signal", "sig" },    { "address", "addr" },
	{ "length", "len" }, { "name", "name_str" }, { "function", "func" },
};

static const char *renamed_arguments(const struct syscall *call)
{
	char word[64];

	snprintf(word, sizeof(word), " %s ", call->name ? call->name : "");
	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (strstr(renamed[i].calls, word))
			return renamed[i].arguments;
	return "";
}

struct argument_name script_argument_name(const struct syscall *call, unsigned position)
{
	const char *word = renamed_arguments(call);
	struct argument_name name;

	for (unsigned i = 0; i < position && *word; i++) {
		word += strcspn(word, " ");
		word += *word == ' ';
	}
	if (!*word) {
		word = call->arguments[position].name;
		for (size_t i = 0; i < ARRAY_SIZE(respelled); i++)
			if (streq(word, respelled[i][0]))
				word = respelled[i][1];
	}
	snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(word, " "), word);
	return name;
}

const struct constant *script_argument_constants(const struct syscall_argument *argument)
{
	if (streq(argument->type->name, "clone"))
		return constants_named("clone_flags");
	return argument->constants;
}

char script_argument_letter(const struct syscall_argument *argument)
{
	static const struct {
		const char *type;
		char letter;
		bool reads_memory;
	} letters[] = {
		{ "int", 'd', false },		 { "fd", 'd', false },
		{ "uid", 'd', false },		 { "protocol", 'd', false },
		{ "socket_option", 'd', false }, { "at", 'a', false },
		{ "uint", 'u', false },		 { "futex_value", 'u', false },
		{ "long", 'l', false },		 { "offset", 'l', false },
		{ "size", 'z', false },		 { "mode", 'o', false },
		{ "open_mode", 'm', false },	 { "file_mode", 'o', false },
		{ "signal", 'g', false },	 { "unused", '-', false },
		{ "pointer", 'p', false },	 { "futex_address", 'p', false },
		{ "string", 's', true },	 { "path", 's', true },
		{ "data", 'b', true },		 { "argv", 'v', true },
		{ "sockaddr", 'n', true },	 { "timespec", 't', true },
	};

	for (unsigned i = 0; argument->constants && spelled_sets[i]; i++)
		if (argument->constants == constants_named(spelled_sets[i]))
			return (char)('A' + i);
	for (size_t i = 0; i < ARRAY_SIZE(letters); i++)
		if (streq(argument->type->name, letters[i].type) &&
		    (!letters[i].reads_memory || argument->direction == SYSCALL_IN))
			return letters[i].letter;
	if (argument->constants)
		return 'c';
	return argument->type->shape == SHAPE_NUMBER || streq(argument->type->name, "fcntl_arg")
		       ? 'x'
		       : 'p';
}

unsigned script_syscall_number(const struct syscall *call)
{
	const struct syscall *native =
		call->abi == SYSCALL_NATIVE ? call : syscall_by_name(SYSCALL_NATIVE, call->name);

	return native ? native->number : SYSCALL_NUMBER_LIMIT + call->number;
}
