libsonde_a_SOURCES += \
	lib/store/access.c lib/store/access.h \
	lib/store/rotated.c lib/store/rotated.h \
	lib/store/batch.c lib/store/batch.h \
	lib/store/database.c lib/store/database.h \
	lib/store/folder.c lib/store/folder.h \
	lib/store/loss.c lib/store/loss.h \
	lib/store/reader.c lib/store/reader.h \
	lib/store/rows.h \
	lib/store/schema.c lib/store/schema.h \
	lib/store/totals.c lib/store/totals.h \
	lib/store/writer.c lib/store/writer.h
