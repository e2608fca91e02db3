#include "trace/codegen/kernel_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "events/probe/other_kernel.h"
#include "lib/bpf/raw_btf.h"

/* Looks inside anonymous structs and unions too.  -1 if there is no such member. */
static int offset_within(const struct btf *btf, const struct btf_type *type, const char *name)
{
	for (unsigned i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *member_name = btf__name_by_offset(btf, member->name_off);
		int inner = streq(member_name, name) ? 0 : -1;

		if (!*member_name)
			inner = offset_within(
				btf, btf__type_by_id(btf, btf__resolve_type(btf, member->type)),
				name);
		if (inner >= 0)
			return (int)(btf_member_bit_offset(type, i) / 8) + inner;
	}
	return -1;
}

static bool find(const struct btf *btf, const char *type, const char *member, int *ret)
{
	int id = btf__find_by_name_kind(btf, type, BTF_KIND_STRUCT);

	*ret = id > 0 ? offset_within(btf, btf__type_by_id(btf, id), member) : -1;
	return *ret >= 0;
}

struct kernel_types kernel_types_read(void)
{
	struct kernel_types types = { 0 };
	libbpf_print_fn_t printer = libbpf_set_print(NULL);
	struct btf *btf = btf__parse_raw(kernel_file(KERNEL_BTF));

	libbpf_set_print(printer);
	if (!btf)
		return types;
	types.has_tasks = find(btf, "task_struct", "pid", &types.task_pid) &&
			  find(btf, "task_struct", "tgid", &types.task_tgid) &&
			  find(btf, "task_struct", "thread_pid", &types.task_thread_pid) &&
			  find(btf, "task_struct", "mm", &types.task_mm) &&
			  find(btf, "pid", "level", &types.pid_level) &&
			  find(btf, "pid", "numbers", &types.pid_numbers) &&
			  find(btf, "mm_struct", "exe_file", &types.mm_exe_file) &&
			  find(btf, "file", "f_inode", &types.file_inode) &&
			  find(btf, "inode", "i_ino", &types.inode_number) &&
			  find(btf, "inode", "i_size", &types.inode_size);
	types.has_uprobes = find(btf, "task_struct", "utask", &types.task_utask) &&
			    find(btf, "uprobe_task", "vaddr", &types.utask_vaddr) &&
			    find(btf, "uprobe_dispatch_data", "tu", &types.dispatch_uprobe) &&
			    find(btf, "uprobe_dispatch_data", "bp_addr", &types.dispatch_address) &&
			    find(btf, "trace_uprobe", "offset", &types.uprobe_offset);
	types.has_returns = types.has_uprobes &&
			    find(btf, "uprobe_task", "return_instances", &types.utask_returns) &&
			    find(btf, "return_instance", "stack", &types.return_stack) &&
			    find(btf, "return_instance", "orig_ret_vaddr", &types.return_address) &&
			    find(btf, "return_instance", "next", &types.return_next);
	btf__free(btf);
	return types;
}
