libsonde_a_SOURCES += \
	daemon/attrs.c daemon/attrs.h \
	daemon/blocked.c daemon/blocked.h \
	daemon/broker.c daemon/broker.h \
	daemon/cgroup.c daemon/cgroup.h \
	daemon/collector.c daemon/collector.h \
	daemon/committer.c daemon/committer.h \
	daemon/control.c daemon/control.h \
	daemon/drain.c daemon/drain.h \
	daemon/host.h \
	daemon/keeper.c daemon/keeper.h \
	daemon/kernel_lookup.c daemon/kernel_lookup.h \
	daemon/ledger.c daemon/ledger.h \
	daemon/message.c daemon/message.h \
	daemon/privileges.c daemon/privileges.h \
	daemon/python_reader.c daemon/python_reader.h \
	daemon/queue.c daemon/queue.h \
	daemon/recording.c daemon/recording.h \
	daemon/retention.c daemon/retention.h \
	daemon/ring_set.c daemon/ring_set.h \
	daemon/sampler.c daemon/sampler.h daemon/sampler_counters.h daemon/sampler_read.c \
	daemon/saved_settings.c daemon/saved_settings.h \
	daemon/script_call.c daemon/script_call.h \
	daemon/script_gate.c daemon/script_gate.h \
	daemon/service.c daemon/service.h \
	daemon/settings.c daemon/settings.h \
	daemon/spawn.c daemon/spawn.h \
	daemon/stack_copier.c daemon/stack_copier.h \
	daemon/supervisor.c daemon/supervisor.h \
	daemon/switches.c daemon/switches.h \
	daemon/target_files.c daemon/target_files.h \
	daemon/user_mounts.c daemon/user_mounts.h \
	daemon/wakings.c daemon/wakings.h \
	daemon/worker/core_names.c daemon/worker/core_names.h \
	daemon/worker/files.c daemon/worker/files.h \
	daemon/worker/jit.c daemon/worker/jit.h \
	daemon/worker/kernel_code.c daemon/worker/kernel_code.h \
	daemon/worker/lookahead.c daemon/worker/lookahead.h \
	daemon/worker/named_code.c daemon/worker/named_code.h \
	daemon/worker/probe_hits.c daemon/worker/probe_hits.h \
	daemon/worker/processes.c daemon/worker/processes.h \
	daemon/worker/python.c daemon/worker/python.h \
	daemon/worker/recorder.c daemon/worker/recorder.h \
	daemon/worker/stack_builder.c daemon/worker/stack_builder.h \
	daemon/worker/tally.c daemon/worker/tally.h \
	daemon/worker/wait_causes.c daemon/worker/wait_causes.h \
	daemon/worker/waits.c daemon/worker/waits.h

pkglibexec_PROGRAMS += libexec/sonde/sonded libexec/sonde/sonde-worker
libexec_sonde_sonded_SOURCES = daemon/sonded.c
libexec_sonde_sonde_worker_SOURCES = daemon/worker/main.c

unit_tests += tests/unit/recorder_test

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = sonde.service
EXTRA_DIST += daemon/systemd/sonde.service.in
CLEANFILES += sonde.service
sonde.service: daemon/systemd/sonde.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $< >$@
