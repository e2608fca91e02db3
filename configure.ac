AC_INIT([sonde], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([ctl/main.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_SUBST([AR_FLAGS], [cr])
AC_SUBST([ARFLAGS], [cr])

AS_CASE([$host_cpu],
	[x86_64], [],
	[aarch64], [],
	[AC_MSG_ERROR([sonde runs on x86-64 and arm64, not on $host_cpu])])
AM_CONDITIONAL([ARCH_X86_64], [test "$host_cpu" = x86_64])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AC_ARG_ENABLE([fuzzers],
	[AS_HELP_STRING([--enable-fuzzers], [the same, and for libFuzzer; needs CC=clang])])
SONDE_CFLAGS="-std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter -Wshadow"
SONDE_CFLAGS="$SONDE_CFLAGS -Wmissing-prototypes -Wstrict-prototypes -Wformat-security"
AS_IF([test "$enable_werror" = yes], [SONDE_CFLAGS="$SONDE_CFLAGS -Werror"])
AS_IF([test "$enable_fuzzers" = yes],
	[enable_sanitizers=yes SONDE_CFLAGS="$SONDE_CFLAGS -fsanitize=fuzzer-no-link"])
AS_IF([test "$enable_sanitizers" = yes],
	[SONDE_CFLAGS="$SONDE_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_SUBST([SONDE_CFLAGS])

dnl Every lack is noted, so that one apt-get command can be offered for them all.
missing_packages=
dnl SONDE_NEED_HEADER(HEADER, DEBIAN-PACKAGE)
AC_DEFUN([SONDE_NEED_HEADER],
	[AC_CHECK_HEADER([$1], [], [missing_packages="$missing_packages $2"])])
dnl SONDE_NEED_LIBRARY(HEADER, LIBRARY, FUNCTION, DEBIAN-PACKAGE)
AC_DEFUN([SONDE_NEED_LIBRARY],
	[found=no
	 AC_CHECK_HEADER([$1], [AC_CHECK_LIB([$2], [$3], [found=yes])])
	 test $found = yes || missing_packages="$missing_packages $4"])

SONDE_NEED_LIBRARY([gelf.h], [elf], [elf_begin], [libelf-dev])
SONDE_NEED_LIBRARY([elfutils/libdw.h], [dw], [dwarf_cfi_addrframe], [libdw-dev])
SONDE_NEED_LIBRARY([bpf/libbpf.h], [bpf], [bpf_prog_load], [libbpf-dev])
SONDE_NEED_LIBRARY([libunwind.h], [unwind-generic], [main], [libunwind-dev])
SONDE_NEED_LIBRARY([sqlite3.h], [sqlite3], [sqlite3_prepare_v3], [libsqlite3-dev])
SONDE_NEED_LIBRARY([libiberty/demangle.h], [iberty], [cplus_demangle], [libiberty-dev])
SONDE_NEED_LIBRARY([sha1.h], [md], [SHA1Init], [libmd-dev])
SONDE_NEED_LIBRARY([zlib.h], [z], [deflate], [zlib1g-dev])
SONDE_NEED_LIBRARY([lzma.h], [lzma], [lzma_code], [liblzma-dev])
SONDE_NEED_LIBRARY([libdeflate.h], [deflate], [libdeflate_zlib_decompress], [libdeflate-dev])
SONDE_NEED_LIBRARY([zstd.h], [zstd], [ZSTD_decompress], [libzstd-dev])
SONDE_NEED_LIBRARY([curses.h], [ncursesw], [initscr], [libncurses-dev])
SONDE_NEED_LIBRARY([sys/capability.h], [cap], [cap_set_proc], [libcap-dev])
dnl These are slow to load, so they are opened with dlopen by the commands that use them.
SONDE_NEED_HEADER([perfmon/pfmlib.h], [libpfm4-dev])
SONDE_NEED_HEADER([capstone/capstone.h], [libcapstone-dev])
SONDE_NEED_HEADER([curl/curl.h], [libcurl4-openssl-dev])
SONDE_NEED_HEADER([elfutils/debuginfod.h], [libdebuginfod-dev])

AS_IF([test -n "$missing_packages"],
	[AC_MSG_ERROR([libraries are missing. On Debian, install them with:
    apt-get install$missing_packages])])

AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests], [have_cmocka=yes],
	[AC_MSG_WARN(["make check" needs the Debian package libcmocka-dev])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AM_CONDITIONAL([CAN_RUN_BUILD], [test "$cross_compiling" != yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
