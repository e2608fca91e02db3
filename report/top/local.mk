libsonde_a_SOURCES += \
	report/top/hot_list.c report/top/hot_list.h \
	report/top/screen.c report/top/screen.h \
	report/top/terminal.c report/top/terminal.h \
	report/top/window.c report/top/window.h
