#include "lib/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <ctype.h>

#include "lib/base/file.h"

#define LOG_SIZE MIB(16)

DEFINE_CLEANUP(struct btf *, btf__free)

void ebpf_object_name(const char *name, char ret[BPF_OBJ_NAME_LEN])
{
	snprintf(ret, BPF_OBJ_NAME_LEN, "%s", name);
	for (char *c = ret; *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
}

static struct error *explain_no_permission(struct error *err)
{
	_cleanup_free_ char *lockdown = file_read_line("/sys/kernel/security/lockdown");

	if (lockdown && strstr(lockdown, "[confidentiality]"))
		return error_hint(err, "the kernel's lockdown forbids tracing; boot without "
				       "lockdown=confidentiality");
	if (geteuid() == 0)
		return error_hint(err, "eBPF needs the host's CAP_BPF and CAP_PERFMON; run outside "
				       "the container, or start it with --privileged");
	return error_hint(err, "eBPF needs privilege: run as root, or grant CAP_BPF and "
			       "CAP_PERFMON");
}

struct error *ebpf_explain(struct error *err)
{
	switch (err->errnum) {
	case EPERM:
		return explain_no_permission(err);
	case ENOSYS:
		return error_hint(err, "this kernel has no eBPF; it needs CONFIG_BPF_SYSCALL");
	case ENOMEM:
	case E2BIG:
		return error_hint(err, "the kernel has no room for it; ask for a smaller size");
	default:
		return err;
	}
}

/*
 * The kernel takes a callback only if BTF says that it is static.  One prototype serves for all
 * functions, since the verifier follows static ones by their code and not by their type.
 */
static struct error *describe_functions(struct btf **ret, int *ret_type)
{
	_cleanup_(btf__freep) struct btf *btf = btf__new_empty();
	if (!btf)
		return error_os(errno, "cannot describe an eBPF program's functions");

	int result = btf__add_int(btf, "long", sizeof(int64_t), BTF_INT_SIGNED);
	if (result > 0)
		result = btf__add_func_proto(btf, result);
	if (result > 0)
		result = btf__add_func(btf, "sonde", BTF_FUNC_STATIC, result);
	*ret_type = result;
	if (result > 0)
		result = btf__load_into_kernel(btf);
	if (result < 0)
		return ebpf_explain(error_os(-result, "cannot load an eBPF program's types"));
	*ret = take_ptr(btf);
	return NULL;
}

static bool starts_with_number(const char *line)
{
	char *end;

	strtoul(line, &end, 10);
	return end > line;
}

/* The log ends with the instruction at fault ("12: (85) call ..."), the reason, and statistics. */
static const char *find_reason(char *log)
{
	const char *reason = "it gave no reason";
	char *line;

	while ((line = strsep(&log, "\n"))) {
		if (!starts_with_number(line) && *line && !skip_prefix(line, "processed "))
			reason = line;
	}
	return reason;
}

static struct error *explain_refusal(const struct ebpf_program_spec *spec, int errnum, char *log)
{
	if (!*log) {
		struct error *err =
			error_os(errnum, "cannot load the eBPF program '%s'", spec->name);
		if (errnum == EINVAL)
			return error_hint(err, "tracing needs Linux 6.1 with CONFIG_BPF_EVENTS");
		return ebpf_explain(err);
	}
	if (getenv("SONDE_BPF_LOG"))
		fputs(log, stderr);
	if (spec->refused)
		*spec->refused = true;

	const char *reason = find_reason(log);
	struct error *err;
	if (errnum == E2BIG || strstr(reason, "too complex")) {
		err = error_new("the eBPF program '%s' is too complex for the kernel", spec->name);
		err->errnum = E2BIG;
		return error_hint(err, "do less in one probe");
	}
	err = error_new("the kernel refused the eBPF program '%s': %s", spec->name, reason);
	err->errnum = errnum;
	if (strstr(reason, "unknown func") || strstr(reason, "cannot use helper"))
		return explain_no_permission(err);
	return error_hint(err, "this is a fault in sonde; please report it with what "
			       "SONDE_BPF_LOG=1 prints");
}

struct error *ebpf_program_load(const struct ebpf *code, const struct ebpf_program_spec *spec,
				int *ret_fd)
{
	_cleanup_(ebpf_linked_free) struct ebpf_linked linked = { 0 };
	_cleanup_vec_ VEC(struct bpf_func_info) functions = { 0 };
	_cleanup_(btf__freep) struct btf *btf = NULL;
	struct bpf_prog_load_opts options = {
		.sz = sizeof(options),
		.expected_attach_type = spec->attach_type,
		.attach_btf_id = spec->attach_btf_id,
		.prog_flags = spec->flags,
	};
	char name[BPF_OBJ_NAME_LEN];

	struct error *err = ebpf_link(code, &linked);
	if (err)
		return err;
	if (linked.function_starts.count > 1) {
		int type = 0;

		err = describe_functions(&btf, &type);
		if (err)
			return err;
		vec_for_each(start, &linked.function_starts)
			vec_push(&functions, (struct bpf_func_info){ *start, (uint32_t)type });
		options.prog_btf_fd = (uint32_t)btf__fd(btf);
		options.func_info = functions.items;
		options.func_info_cnt = (uint32_t)functions.count;
		options.func_info_rec_size = sizeof(struct bpf_func_info);
	}

	/* The helpers that read memory are only for programs under the GPL. */
	ebpf_object_name(spec->name, name);
	int fd = bpf_prog_load(spec->type, name, "GPL", linked.insns.items, linked.insns.count,
			       &options);
	if (fd >= 0) {
		*ret_fd = fd;
		return NULL;
	}

	/* A log slows the verifier, so only a second try asks for one. */
	_cleanup_free_ char *log = xcalloc(1, LOG_SIZE);
	options.log_level = 1;
	options.log_buf = log;
	options.log_size = LOG_SIZE;
	_cleanup_close_ int again = bpf_prog_load(spec->type, name, "GPL", linked.insns.items,
						  linked.insns.count, &options);
	if (again >= 0) {
		*ret_fd = take_fd(&again);
		return NULL;
	}
	return explain_refusal(spec, -fd, log);
}

struct error *ebpf_attach_raw_tracepoint(int program_fd, const char *name, int *ret_link)
{
	int link = bpf_raw_tracepoint_open(name, program_fd);

	if (link == -ENOENT)
		return error_os(ENOENT, "this kernel has no tracepoint '%s'", name);
	if (link < 0)
		return ebpf_explain(error_os(-link, "cannot attach to the tracepoint '%s'", name));
	*ret_link = link;
	return NULL;
}

struct error *ebpf_attach_perf_event(int program_fd, int perf_fd, uint64_t cookie, int *ret_link)
{
	DECLARE_LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int link = bpf_link_create(program_fd, perf_fd, BPF_PERF_EVENT, &options);

	if (link < 0)
		return ebpf_explain(error_os(-link, "cannot attach an eBPF program to the event"));
	*ret_link = link;
	return NULL;
}

uint64_t ebpf_program_misses(int program_fd)
{
	struct bpf_prog_info info;
	uint32_t size = sizeof(info);

	memset(&info, 0, sizeof(info));
	return bpf_obj_get_info_by_fd(program_fd, &info, &size) == 0 ? info.recursion_misses : 0;
}
