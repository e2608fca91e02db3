# What "sonde syscalls" must log for tests/programs/calls.c, here and in the guests.

# plain LOG: without the padding, and with A for each address.
plain() {
	sed -E 's/0x[0-9a-f]{6,}/A/g; s/ +=( [^ ])/ =\1/' "$1"
}

# assert_logged LOG: has each line of the standard input.
assert_logged() {
	local missing
	missing=$(grep -vxFf <(plain "$1")) || :
	[ -z "$missing" ] || fail "$1 lacks:"$'\n'"$missing"$'\n'"It ends:"$'\n'"$(tail -n 70 "$1" | cut -c 1-300)"
}

assert_variety() {
	assert_logged "$1" <<-'EOF'
		openat(AT_FDCWD, "made", O_RDWR|O_CREAT|O_EXCL, 0600) = 3
		writev(3, [{iov_base="one ", iov_len=4}, {iov_base="two\n", iov_len=4}], 2) = 8
		pwrite64(3, "01234567890123456789012345678901"..., 40, 8) = 40
		readv(3, [{iov_base="one ", iov_len=4}, {iov_base="two\n0123456789012345678901234567"..., iov_len=40}], 2) = 44
		newfstatat(AT_FDCWD, "made", {st_mode=S_IFREG|0600, st_size=48, ...}, AT_SYMLINK_NOFOLLOW) = 0
		renameat2(AT_FDCWD, "link", AT_FDCWD, "made", RENAME_NOREPLACE) = -1 EEXIST (File exists)
		connect(4, {sa_family=AF_UNIX, sun_path="socket"}, 110) = 0
		accept4(3, {sa_family=AF_UNIX}, [110 => 2], SOCK_NONBLOCK) = 6
		recvmsg(6, {msg_name=NULL, msg_namelen=0, msg_iov=[{iov_base="ping", iov_len=8}], msg_iovlen=1, msg_control=[{cmsg_len=20, cmsg_level=SOL_SOCKET, cmsg_type=SCM_RIGHTS, cmsg_data=[8]}], msg_controllen=24, msg_flags=0}, 0) = 4
		epoll_ctl(7, EPOLL_CTL_ADD, 6, {events=EPOLLIN, data={u32=7, u64=7}}) = 0
		bind(5, {sa_family=AF_INET, sin_port=htons(0), sin_addr=inet_addr("127.0.0.1")}, 16) = 0
		mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = A
		exit_group(0) = ?
		+++ exited with 0 +++
	EOF
	grep -q '^fcntl(3, F_GETFL) *= 0x[0-9]* (flags O_RDWR|O_LARGEFILE)$' "$1"
	grep -q '^rt_sigaction(SIGUSR1, {sa_handler=0x.*, sa_mask=\[INT RT_2\], .*SA_RESTART' "$1"
	grep -q '^--- SIGUSR1 {si_signo=SIGUSR1, si_code=SI_USER, si_pid=[0-9]*, si_uid=0} ---$' "$1"
}

assert_awkward() {
	assert_logged "$1" <<-'EOF'
		openat(AT_FDCWD, "a\33[2J\n\"quoted\\\377\0011", O_RDONLY) = -1 ENOENT (No such file or directory)
		openat(AT_FDCWD, 0x10, O_RDONLY) = -1 EFAULT (Bad address)
		write(-1, "nul\0inside", 10) = -1 EBADF (Bad file descriptor)
		writev(-1, 0x10, 18446744073709551615) = -1 EBADF (Bad file descriptor)
		syscall_0x1f3(0x1, 0x2, 0x3, 0x4, 0x5, 0x6) = -1 ENOSYS (Function not implemented)
		chdir("/refused") = -1 EPERM (Operation not permitted)
		openat(AT_FDCWD, "/on/an/absent/page", O_RDONLY) = -1 ENOENT (No such file or directory)
	EOF
	grep -qE '^openat\(AT_FDCWD, "x{4095}"\.\.\., O_RDONLY\) = -1 ENAMETOOLONG' "$1"
	grep -qE '^execve\("/proc/self/exe", \["calls", "nothing"\], .* = 0$' "$1"
	assert_equal "$(LC_ALL=C grep -c '[^ -~]' "$1")" 0
}

# The calls that "awkward" makes with int $0x80.
assert_mixed() {
	assert_logged "$1" <<<'open("/by/int80", O_RDONLY) = -1 ENOENT (No such file or directory)'
	grep -B1 by/int80 "$1" | grep -qE '^getpid\(\) += [0-9]+$'
}

# assert_family LOG COUNT: each of four threads made its calls, in order, and ended.
assert_family() {
	assert_equal "$(awk '$2 == "lseek(-1," && $3 == next_of[$1] + 0 "," { next_of[$1]++ }
		END { for (tid in next_of) if (next_of[tid]) print next_of[tid] }' "$1" | xargs)" "$2 $2 $2 $2"
	assert_equal "$(grep -c 'lseek.*= -1 EBADF' "$1")" $((4 * $2))
	assert_equal "$(grep -c '+++ exited with 0 +++' "$1")" 3
	assert_equal "$(grep -c '+++ exited with 3 +++' "$1")" 1
}
