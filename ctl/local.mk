bin_PROGRAMS += bin/sonde
bin_sonde_SOURCES = \
	ctl/annotate.c \
	ctl/archive.c \
	ctl/cli.c ctl/cli.h \
	ctl/commands.h \
	ctl/compare.c \
	ctl/complete.c ctl/complete.h \
	ctl/ctl.c \
	ctl/doctor.c \
	ctl/events.c \
	ctl/export.c ctl/export.h \
	ctl/hits.c \
	ctl/import.c \
	ctl/latency.c \
	ctl/main.c \
	ctl/man_page.c ctl/man_page.h \
	ctl/probes.c \
	ctl/push.c \
	ctl/record.c \
	ctl/sampling_options.c ctl/sampling_options.h \
	ctl/profile_options.c ctl/profile_options.h \
	ctl/report.c \
	ctl/scratch.c ctl/scratch.h \
	ctl/stat.c \
	ctl/syscalls.c \
	ctl/top.c \
	ctl/trace.c ctl/trace.h \
	ctl/dtrace.c \
	ctl/usdt.c \
	ctl/view_options.c ctl/view_options.h

pkglibexec_PROGRAMS += libexec/sonde/sonde-run
libexec_sonde_sonde_run_SOURCES = ctl/run_main.c ctl/cli.c ctl/trace.c

# The old tools' names are links to sonde, which looks at the name that it was called by.
compat_names = dtrace opannotate oparchive opcontrol operf opgprof ophelp opreport ocount stap \
	staprun
compatdir = $(pkglibexecdir)/compat

all-local: libexec/sonde/compat
libexec/sonde/compat: Makefile
	$(AM_V_GEN)$(MKDIR_P) $@ && touch $@ && \
	for name in $(compat_names); do ln -sf ../../../bin/sonde $@/$$name || exit; done

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = ctl/completion/_sonde
bashcompletion_DATA = completion/sonde
EXTRA_DIST += ctl/completion/sonde.bash
CLEANFILES += completion/sonde
completion/sonde: ctl/completion/sonde.bash
	$(AM_V_GEN)$(MKDIR_P) completion && cp $< $@

# sonde writes its own man pages, so a build for another architecture has none.
if CAN_RUN_BUILD
noinst_DATA = man/sonde.1
man/sonde.1: bin/sonde
	$(AM_V_GEN)bin/sonde --write-man-pages man

install-data-local: man/sonde.1
	$(MKDIR_P) "$(DESTDIR)$(mandir)/man1"
	$(INSTALL_DATA) man/*.1 "$(DESTDIR)$(mandir)/man1"
endif

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(compatdir)"
	for name in $(compat_names); do \
		ln -sfr "$(DESTDIR)$(bindir)/sonde" "$(DESTDIR)$(compatdir)/$$name" || exit; \
	done

uninstall-hook:
	for page in man/*.1; do rm -f "$(DESTDIR)$(mandir)/man1/$${page#man/}"; done
	for name in $(compat_names); do rm -f "$(DESTDIR)$(compatdir)/$$name"; done

clean-local:
	rm -rf man libexec/sonde/compat libexec/sonde/scripts libexec/sonde/tapset
