# What tapsets/errands.stp prints, here and in the guests.

# assert_errands FILE: beside it is the file "port", which the program wrote.
assert_errands() {
	local line port
	port=$(<port)
	run cat "$1"
	while read -r line; do
		assert_line "$line"
	done <<-END
		call openat(AT_FDCWD, "errand.txt", O_WRONLY|O_CREAT|O_TRUNC, 0640)
		call openat(AT_FDCWD, "no such errand", O_RDONLY)
		call pwrite64(40, "twelve", 6, 5000000000)
		call socket(AF_INET, SOCK_STREAM, 0)
		call nanosleep([0.030000000], 0x0)
		call exit_group(3)
		openat: AT_FDCWD "errand.txt" O_WRONLY|O_CREAT|O_TRUNC 640 -100
		pwrite: 40 6 5000000000
		connect: AF_INET 127.0.0.1 $port
		unknown: syscall_499 ENOSYS
		sent: SIGUSR1 errands 1
		handled: SIGUSR1 limit 321 321 found 1 0 uid 0 open 1 0
		started: 1
		exec: "./errands" ["./errands", "two words"]
		ran: 1 ./errands two words|two words|errands|milk
		exit: 0x300
		slept: 1 1
	END
	assert_line --regexp "^call connect\\([0-9]+, \\{AF_INET, 127.0.0.1, $port\\}, 16\\)$"
	assert_line --regexp '^family: errands\([0-9]+\) errands\([0-9]+\) sonde\('
	assert_equal "$(grep -cFx 'call write(40, "twelve bytes", 12)' "$1")" 100
	assert_equal "$(grep -cFx 'syscall.close.return: -9 -9 -9 -9 (EBADF)' "$1")" 7
	refute_line --regexp '^(wrong|call pwrite\(|call send\()'
}
