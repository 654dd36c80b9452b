dnl SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([stap2chakra], [1.0.0])
AC_CONFIG_SRCDIR([postproc/join/join.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_ARG_ENABLE([postproc],
	[AS_HELP_STRING([--disable-postproc], [install only the capture side, without the converter])],
	[], [enable_postproc=yes])
AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat the compiler's warnings as errors])],
	[], [enable_werror=no])

default_cflags=${CFLAGS-yes}
AC_PROG_CC
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_SYS_LARGEFILE
PKG_PROG_PKG_CONFIG

have_cmocka=no
AS_IF([test "$enable_postproc" = yes], [
	PKG_CHECK_MODULES([DEPS],
		[libprotobuf-c >= 1.3 jansson glib-2.0 >= 2.56 gthread-2.0 zlib
		libzstd >= 1.4 ncursesw])
	PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
		[AC_MSG_WARN([cmocka is missing, so the unit tests will not be built])])
	AC_PATH_PROG([PROTOC_C], [protoc-c])
	AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing: install protobuf-c-compiler])])
])

WARN_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

dnl TRY_CFLAG(FLAG, [IF-NOT]): keeps the flag if a program built through an archive links with it.
AC_DEFUN([TRY_CFLAG], [
	AC_MSG_CHECKING([whether $1 works])
	echo 'int main(void) { return 0; }' >conftest.c
	AS_IF([{ $CC $CFLAGS $1 -Werror -c conftest.c && $AR cr conftest.a conftest.$OBJEXT &&
		$RANLIB conftest.a && $CC $CFLAGS $1 -Werror $LDFLAGS -o conftest.out conftest.a
		} >&AS_MESSAGE_LOG_FD 2>&1],
		[AC_MSG_RESULT([yes]); CFLAGS="$CFLAGS $1"], [AC_MSG_RESULT([no]); $2])
	rm -f conftest.*
])

dnl An event passes through many small functions in many files, and several structures are cleared
dnl for each. Inlining across files, and keeping x86's slow "rep stos" out, save about a fifth.
AS_IF([test "$enable_postproc" = yes && test "$default_cflags" = yes], [
	TRY_CFLAG([-flto=auto], [TRY_CFLAG([-flto])])
	TRY_CFLAG([-mstringop-strategy=libcall])
])

AM_CONDITIONAL([POSTPROC], [test "$enable_postproc" = yes])
AM_CONDITIONAL([CMOCKA], [test "$have_cmocka" = yes])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
