shippeddir = $(pkglibexecdir)/scripts
dist_shipped_DATA = \
	trace/scripts/biolatency.stp \
	trace/scripts/execsnoop.stp \
	trace/scripts/exitsnoop.stp \
	trace/scripts/opensnoop.stp \
	trace/scripts/runqlat.stp \
	trace/scripts/rwtop.stp \
	trace/scripts/sigsnoop.stp \
	trace/scripts/slowcalls.stp \
	trace/scripts/syscount.stp \
	trace/scripts/syserrors.stp \
	trace/scripts/tcpaccept.stp \
	trace/scripts/tcpconnect.stp \
	trace/scripts/unlinksnoop.stp

BUILT_SOURCES += libexec/sonde/scripts
libexec/sonde/scripts: $(dist_shipped_DATA)
	$(AM_V_GEN)rm -rf $@ && $(MKDIR_P) $@ && cp $^ $@
