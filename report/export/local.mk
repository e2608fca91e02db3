libsonde_a_SOURCES += \
	report/export/brief_name.c report/export/brief_name.h \
	report/export/call_tree.c report/export/call_tree.h \
	report/export/csv.c \
	report/export/export.c report/export/export.h \
	report/export/folded.c \
	report/export/format.c report/export/format.h \
	report/export/gprof.c \
	report/export/html.c \
	report/export/json.c \
	report/export/json_text.c report/export/json_text.h \
	report/export/pprof.c report/export/protobuf.h \
	report/export/source_lines.c report/export/source_lines.h \
	report/export/svg.c

viewer_files = \
	report/export/viewer/app.js \
	report/export/viewer/colours.js \
	report/export/viewer/details.js \
	report/export/viewer/filters.js \
	report/export/viewer/flame.js \
	report/export/viewer/frames.js \
	report/export/viewer/index.html \
	report/export/viewer/page.css \
	report/export/viewer/page.js \
	report/export/viewer/panels.css \
	report/export/viewer/profile.js \
	report/export/viewer/table.js \
	report/export/viewer/timeline.js \
	report/export/viewer/wording.js
EXTRA_DIST += $(viewer_files) report/export/embed.awk report/export/viewer/.clang-format \
	report/export/viewer/jsconfig.json

# The viewer as one page, and that as the bytes of a C array.
BUILT_SOURCES += report/export/viewer.inc
CLEANFILES += report/export/viewer.inc
report/export/viewer.inc: $(viewer_files) report/export/embed.awk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && viewer=$(srcdir)/report/export/viewer && \
	$(AWK) -v folder="$$viewer" -f $(srcdir)/report/export/embed.awk "$$viewer/index.html" >$@.page && \
	od -An -v -tu1 $@.page | sed 's/[0-9][0-9]*/&,/g' >$@.new && rm $@.page && mv $@.new $@

unit_tests += tests/unit/brief_name_test
