/* bpf_spin NAME MS: loads a BPF program of that name, attached to nothing, and runs it for MS. */
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

KEEP static int run_program(int fd)
{
	static char packet[64];
	union bpf_attr run = { .test = { .prog_fd = fd,
					 .data_in = (unsigned long)packet,
					 .data_size_in = sizeof(packet),
					 .repeat = 1000 } };

	return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run.test));
}

int main(int argc, char **argv)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 500 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = sizeof(code) / sizeof(code[0]) };

	if (argc != 3)
		return 2;
	load.insns = (unsigned long)code;
	load.license = (unsigned long)"GPL";
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", argv[1]);

	int fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	for (double end = thread_cpu_ms() + atof(argv[2]); thread_cpu_ms() < end;) {
		if (fd < 0 || run_program(fd) < 0) {
			perror("bpf");
			return 1;
		}
	}
	return 0;
}
