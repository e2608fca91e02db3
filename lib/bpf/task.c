#include "lib/bpf/task.h"

#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/bpf/fetch.h"
#include "lib/bpf/map.h"
#include "lib/bpf/program.h"
#include "lib/bpf/raw_btf.h"
#include "lib/bpf/registers.h"

#define SLOT (-8)

struct wanted_member {
	const char *type, *member;
	int32_t *offset;
};

/* -1 if there is no such member.  name may have dots.  Members without a name are looked into. */
static int32_t offset_in(const struct raw_btf *btf, const struct btf_type *type, const char *name)
{
	if (!type || !btf_is_composite(type))
		return -1;
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		int32_t offset = (int32_t)(btf_member_bit_offset(type, i) / 8);
		const char *rest =
			member->name_off ? skip_prefix(name, btf->names + member->name_off) : name;

		if (rest && !*rest)
			return offset;
		if (!rest || (member->name_off && *rest++ != '.'))
			continue;

		int32_t inner = offset_in(btf, raw_btf_at(btf, member->type), rest);
		if (inner >= 0)
			return offset + inner;
	}
	return -1;
}

static const struct btf_type *find_struct(const struct raw_btf *btf, const char *name)
{
	return raw_btf_at(btf, raw_btf_find(btf, name, BTF_KIND_STRUCT));
}

static struct error *find_members(const struct raw_btf *btf, const struct wanted_member *wanted,
				  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		*wanted[i].offset =
			offset_in(btf, find_struct(btf, wanted[i].type), wanted[i].member);
		if (*wanted[i].offset < 0)
			return error_hint(error_new("this kernel's struct %s has no member %s",
						    wanted[i].type, wanted[i].member),
					  "sonde does not know this kernel; please report it");
	}
	return NULL;
}

struct error *ebpf_thread_layout_read(struct ebpf_thread_layout *ret)
{
	const struct wanted_member wanted[] = {
		{ "task_struct", pt_regs_layout.thread_pointer_path, &ret->thread_pointer },
		{ "task_struct", "thread_info.cpu", &ret->cpu },
		{ "task_struct", "cgroups", &ret->to_cgroup_id[0] },
		{ "css_set", "dfl_cgrp", &ret->to_cgroup_id[1] },
		{ "cgroup", "kn", &ret->to_cgroup_id[2] },
		{ "kernfs_node", "id", &ret->to_cgroup_id[3] },
	};
	_cleanup_(raw_btf_close) struct raw_btf btf = { 0 };

	struct error *err = raw_btf_open(&btf);
	if (err)
		return err;
	err = find_members(&btf, wanted, ARRAY_SIZE(wanted));
	ret->iterator = (int32_t)raw_btf_find(&btf, "bpf_iter_task", BTF_KIND_FUNC);
	return err;
}

static struct error *find_offsets(const struct raw_btf *btf, struct ebpf_task_layout *layout)
{
	int32_t thread_info = 0;
	const struct wanted_member wanted[] = {
		{ "task_struct", "pid", &layout->pid },
		{ "task_struct", "tgid", &layout->tgid },
		{ "task_struct", "group_leader", &layout->group_leader },
		{ "task_struct", "thread_pid", &layout->thread_pid },
		{ "task_struct", "exit_code", &layout->exit_code },
		{ "task_struct", "signal", &layout->signal },
		{ "task_struct", "thread_info", &thread_info },
		{ "thread_info", pt_regs_layout.compat_member, &layout->compat_word },
		{ "signal_struct", "live", &layout->live },
		{ "linux_binprm", "filename", &layout->exec_filename },
		{ "pid", "level", &layout->level },
		{ "pid", "numbers", &layout->numbers },
		{ "upid", "nr", &layout->upid_nr },
		{ "upid", "ns", &layout->upid_ns },
	};

	struct error *err = find_members(btf, wanted, ARRAY_SIZE(wanted));
	if (err)
		return err;
	layout->compat_word += thread_info;
	layout->upid_size = (int32_t)find_struct(btf, "upid")->size;
	return NULL;
}

/* /proc does not tell how deep a container is, so a program that runs once looks at this task. */
static struct error *find_own_namespace(struct ebpf_task_layout *layout,
					const struct ebpf_map *answer)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();
	struct ebpf_program_spec spec = { .name = "sonde_pid_ns",
					  .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	_cleanup_close_ int program = -1;

	ebpf_mov_map_value(code, BPF_REG_7, answer->fd, 0);
	ebpf_call(code, BPF_FUNC_get_current_task);
	ebpf_peek_kernel(code, 8, BPF_REG_0, layout->thread_pid, SLOT);
	ebpf_mov(code, BPF_REG_6, BPF_REG_0);
	ebpf_peek_kernel(code, 4, BPF_REG_6, layout->level, SLOT);
	ebpf_store(code, 8, BPF_REG_7, 0, BPF_REG_0);
	ebpf_alu_imm(code, BPF_MUL, BPF_REG_0, layout->upid_size);
	ebpf_alu(code, BPF_ADD, BPF_REG_6, BPF_REG_0);
	ebpf_peek_kernel(code, 8, BPF_REG_6, layout->numbers + layout->upid_ns, SLOT);
	ebpf_store(code, 8, BPF_REG_7, 8, BPF_REG_0);
	ebpf_return(code, 0);

	struct error *err = ebpf_program_load(code, &spec, &program);
	if (err)
		return err;

	DECLARE_LIBBPF_OPTS(bpf_test_run_opts, run);
	if (bpf_prog_test_run_opts(program, &run) < 0)
		return ebpf_explain(error_os(errno, "cannot find this process's pid namespace"));

	const uint64_t *words = answer->memory;
	layout->own_level = (uint32_t)words[0];
	layout->own_namespace = words[1];
	return NULL;
}

struct error *ebpf_task_layout_read(struct ebpf_task_layout *ret)
{
	_cleanup_(ebpf_map_close) struct ebpf_map answer = { 0 };

	libbpf_set_print(NULL);
	struct error *err = ebpf_map_create_shared("sonde_answer", 2 * sizeof(uint64_t), &answer);
	if (err)
		return err;

	_cleanup_(raw_btf_close) struct raw_btf btf = { 0 };
	err = raw_btf_open(&btf);
	if (err)
		return err;
	err = find_offsets(&btf, ret);
	return err ? err : find_own_namespace(ret, &answer);
}

static void emit_namespace_id(struct ebpf *code, const struct ebpf_task_layout *layout,
			      bool of_process)
{
	int32_t upid = layout->numbers + (int32_t)layout->own_level * layout->upid_size;
	int outside = ebpf_label(code);

	ebpf_mov(code, BPF_REG_0, BPF_REG_1);
	if (of_process)
		ebpf_peek_kernel(code, 8, BPF_REG_0, layout->group_leader, SLOT);
	ebpf_peek_kernel(code, 8, BPF_REG_0, layout->thread_pid, SLOT);
	ebpf_mov(code, BPF_REG_6, BPF_REG_0);
	ebpf_peek_kernel(code, 4, BPF_REG_6, layout->level, SLOT);
	ebpf_jump_imm(code, BPF_JLT, BPF_REG_0, (int32_t)layout->own_level, outside);
	ebpf_peek_kernel(code, 8, BPF_REG_6, upid + layout->upid_ns, SLOT);
	ebpf_mov_imm(code, BPF_REG_1, (int64_t)layout->own_namespace);
	ebpf_jump(code, BPF_JNE, BPF_REG_0, BPF_REG_1, outside);
	ebpf_peek_kernel(code, 4, BPF_REG_6, upid + layout->upid_nr, SLOT);
	ebpf_exit(code);
	ebpf_place(code, outside);
	ebpf_return(code, 0);
}

int ebpf_task_id_function(struct ebpf *code, const struct ebpf_task_layout *layout, bool of_process)
{
	int function = ebpf_function(code);
	int caller = ebpf_switch_to(code, function);

	if (layout->own_level > 0) {
		emit_namespace_id(code, layout, of_process);
	} else {
		ebpf_peek_kernel(code, 4, BPF_REG_1, of_process ? layout->tgid : layout->pid, SLOT);
		ebpf_exit(code);
	}
	ebpf_switch_to(code, caller);
	return function;
}

void ebpf_current_ids(struct ebpf *code, int slot)
{
	const ino_t outermost = 0xeffffffc;
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino == outermost) {
		ebpf_call(code, BPF_FUNC_get_current_pid_tgid);
		ebpf_store(code, 8, EBPF_FP, slot, BPF_REG_0);
		return;
	}
	/* The device's number is in the kernel's own form. */
	ebpf_mov_imm(code, BPF_REG_1, major(namespace.st_dev) << 20 | minor(namespace.st_dev));
	ebpf_mov_imm(code, BPF_REG_2, (int64_t) namespace.st_ino);
	ebpf_address(code, BPF_REG_3, EBPF_FP, slot);
	ebpf_mov_imm(code, BPF_REG_4, sizeof(struct bpf_pidns_info));
	ebpf_call(code, BPF_FUNC_get_ns_current_pid_tgid);
}

void ebpf_in_compat_syscall(struct ebpf *code, const struct ebpf_task_layout *layout, int slot)
{
	ebpf_call(code, BPF_FUNC_get_current_task);
	ebpf_peek_kernel(code, 4, BPF_REG_0, layout->compat_word, slot);
	ebpf_alu_imm(code, BPF_RSH, BPF_REG_0, pt_regs_layout.compat_bit);
	ebpf_alu_imm(code, BPF_AND, BPF_REG_0, 1);
}
