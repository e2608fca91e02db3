#include "report/wait_reason.h"

#include <fnmatch.h>

enum {
	/* Further out, a name says little about the wait. */
	NATIVE_DEPTH = 8,
};

struct rule {
	enum wait_reason reason;
	const char *patterns; /* extended globs, for a name without its first underscores */
};

/* The innermost frame that fits a rule decides. */
static const struct rule kernel_rules[] = {
	{ WAIT_LOCK,
	  "@(*futex*|mutex_lock*|rt_mutex*|rwsem_down*|down?(_read*|_write*|_common)|percpu_rwsem_wait|"
	  "locks_lock*|*_lock_inode_wait|fcntl_setlk*|*sys_flock|*semtimedop|lock_sock*)" },
	{ WAIT_SLEEP, "@(*nanosleep*|*sys_pause|*sigsuspend|*sigtimedwait|msleep*)" },
	{ WAIT_DISK,
	  "@(io_schedule*|*folio_wait*|folio_lock*|wait_on_page*|*wait_on_buffer|bit_wait_io|blk_*|blkdev_*|"
	  "submit_bio*|bio_await*|filemap_*|balance_dirty_pages*|jbd2_*|ext4_*|xfs_*|xlog_*|btrfs_*|f2fs_*|"
	  "iomap_*|nfs_*|fuse_*|vfs_fsync*|*sys_sync*|*swap_page|read_events)" },
	{ WAIT_INPUT,
	  "@(ep_poll|*epoll_*wait*|do_select|do_poll|*sys_poll|*sys_ppoll|core_sys_select|inet_csk_accept|"
	  "unix_accept|*sys_accept*|n_tty_read|*pipe_read|pipe_wait_readable|fifo_open|inotify_read|eventfd_read|timerfd_read|signalfd_*|"
	  "io_cqring_wait*|io_wq_worker|do_msgrcv|do_mq_timedreceive)" },
	{ WAIT_NETWORK,
	  "@(tcp_*|udp_*|udpv6_*|inet_*|inet6_*|unix_*|sk_*|sock_*|netlink_*|vsock_*)" },
	{ WAIT_PIPE, "@(*pipe_write|pipe_wait_writable|n_tty_write)" },
	{ WAIT_CHILD,
	  "@(do_wait|*sys_wait4|*sys_waitid|wait_for_vfork_done|kernel_clone|*sys_vfork)" },
	{ WAIT_KERNEL_THREAD,
	  "@(worker_thread|rescuer_thread|smpboot_thread_fn|kthread|kthreadd)" },
	{ 0 },
};

/* For a futex.  Python's locks, semaphores and conditions are all one thing to the C library. */
static const struct rule python_rules[] = {
	{ WAIT_CONDITION, "@(Condition.wait|worker)" },
	{ WAIT_CHILD, "@(Thread.join|Thread._wait_for_tstate_lock|shutdown)" },
	{ 0 },
};

static const struct rule futex_rules[] = {
	{ WAIT_LOCK,
	  "@(*pthread_mutex_*lock*|*pthread_rwlock_*|*lock_contended|runtime.lock2|take_gil)" },
	{ WAIT_CONDITION,
	  "@(*pthread_cond_*|*pthread_barrier_*|*sem_*wait*|*[Cc]ondvar*|*Parker*|runtime.note*sleep*|"
	  "gomp_*barrier*|*atomic_futex*)" },
	{ WAIT_CHILD, "*pthread_*join*" },
	{ 0 },
};

/* For what is no futex, and has no kernel frames. */
static const struct rule library_rules[] = {
	{ WAIT_SLEEP, "@(*nanosleep*|?(libc_)pause|sigsuspend|sigtimedwait)" },
	{ WAIT_INPUT, "@(epoll_*wait*|?(GI___)?(p)poll|?(p)select|?(libc_)accept*)" },
	{ WAIT_NETWORK, "?(libc_)@(recv*|send*|connect)" },
	{ WAIT_CHILD, "?(GI___)wait@(4|id|pid)" },
	{ 0 },
};

const char *wait_reason_name(enum wait_reason reason)
{
	static const char *const names[WAIT_REASONS] = {
		[WAIT_LOCK] = "lock",
		[WAIT_DISK] = "disk",
		[WAIT_NETWORK] = "network",
		[WAIT_PIPE] = "full pipe",
		[WAIT_RUN_QUEUE] = "run queue",
		[WAIT_OTHER] = "other",
		[WAIT_SLEEP] = "sleep",
		[WAIT_CONDITION] = "condition",
		[WAIT_INPUT] = "input",
		[WAIT_CHILD] = "thread or child",
		[WAIT_KERNEL_THREAD] = "kernel thread",
	};

	return names[reason];
}

static enum image_kind kind_of(const struct profile *profile, const struct profile_call *call)
{
	enum image_kind kind = profile->images.items[call->function->image].image.kind;

	return image_kind_is_kernel(kind) ? IMAGE_KERNEL : kind == IMAGE_PYTHON ? kind : IMAGE_FILE;
}

/* Tries the innermost frames of that kind, at most depth of them. */
static enum wait_reason apply(const struct profile *profile, const profile_call_vec *calls,
			      enum image_kind kind, size_t depth, const struct rule *rules)
{
	for (size_t i = calls->count; i-- && depth;) {
		const char *name = calls->items[i].function->name;

		if (kind_of(profile, &calls->items[i]) != kind)
			continue;
		depth--;
		for (const struct rule *rule = rules; rule->patterns; rule++)
			if (fnmatch(rule->patterns, name + strspn(name, "_"), FNM_EXTMATCH) == 0)
				return rule->reason;
	}
	return WAIT_OTHER;
}

/* Without its debug file, glibc names its locks in their second frame, and semaphores in none. */
static bool is_unnamed_in_libc(const struct profile *profile, const profile_call_vec *calls)
{
	size_t unnamed = 0;

	for (size_t i = calls->count; i--;) {
		const struct profile_function *function = calls->items[i].function;

		if (kind_of(profile, &calls->items[i]) == IMAGE_KERNEL)
			continue;
		if (function->kind != FUNCTION_UNNAMED ||
		    !skip_prefix(profile->images.items[function->image].name, "libc.so"))
			break;
		unnamed++;
	}
	return unnamed >= 2;
}

static enum wait_reason reason_of_futex(const struct profile *profile,
					const profile_call_vec *calls, const char *lock)
{
	static const struct rule python_lock[] = {
		{ WAIT_LOCK, "@(PyThread_acquire_lock*|PyParkingLot_Park)" }, { 0 }
	};
	static const struct rule gil[] = { { WAIT_LOCK, "take_gil" }, { 0 } };

	if ((lock && skip_prefix(lock, GIL_NAME)) ||
	    apply(profile, calls, IMAGE_FILE, NATIVE_DEPTH, gil) == WAIT_LOCK)
		return WAIT_LOCK;

	enum wait_reason reason = apply(profile, calls, IMAGE_PYTHON, 1, python_rules);
	if (reason == WAIT_OTHER)
		reason = apply(profile, calls, IMAGE_FILE, NATIVE_DEPTH, python_lock);
	if (reason == WAIT_OTHER)
		reason = apply(profile, calls, IMAGE_FILE, NATIVE_DEPTH, futex_rules);
	return reason;
}

enum wait_reason wait_reason_of(const struct profile *profile, uint32_t stack, const char *lock)
{
	static const struct rule futex[] = { { WAIT_LOCK, "*futex*" }, { 0 } };
	_cleanup_vec_ profile_call_vec calls = { 0 };

	profile_expand_stack(profile, stack, &calls);

	enum wait_reason reason = apply(profile, &calls, IMAGE_KERNEL, SIZE_MAX, kernel_rules);
	if (reason == WAIT_LOCK && apply(profile, &calls, IMAGE_KERNEL, 2, futex) == WAIT_LOCK) {
		reason = reason_of_futex(profile, &calls, lock);
		/* The recording gives no lock to a wait for a thread's end. */
		if (reason != WAIT_OTHER || !lock)
			return reason != WAIT_OTHER ? reason : WAIT_CHILD;
		return is_unnamed_in_libc(profile, &calls) ? WAIT_CONDITION : WAIT_LOCK;
	}
	if (reason == WAIT_OTHER)
		reason = reason_of_futex(profile, &calls, lock);
	return reason == WAIT_OTHER ? apply(profile, &calls, IMAGE_FILE, 1, library_rules) : reason;
}
