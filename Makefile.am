# SPDX-License-Identifier: GPL-2.0-or-later
# One non-recursive build: each directory's Makemodule.am adds to these lists.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/postproc -I$(builddir)/proto $(DEPS_CFLAGS)
AM_CFLAGS = -std=gnu11 $(WARN_CFLAGS)
LDADD = libpostproc.a $(DEPS_LIBS) -lm

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LIBRARIES =
dist_man_MANS =
dist_doc_DATA =
dist_pkgdata_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
TESTS =
phony =

include tapset/Makemodule.am
include stap/Makemodule.am
include docs/Makemodule.am
include man/Makemodule.am
include packaging/Makemodule.am
include tests/Makemodule.am
include tests/bench/Makemodule.am

if POSTPROC
# Everything but the command line, so that tests can link it.
noinst_LIBRARIES += libpostproc.a
libpostproc_a_SOURCES =
nodist_libpostproc_a_SOURCES =

include proto/Makemodule.am
include postproc/base/Makemodule.am
include postproc/model/Makemodule.am
include postproc/input/Makemodule.am
include postproc/join/Makemodule.am
include postproc/select/Makemodule.am
include postproc/training/Makemodule.am
include postproc/summary/Makemodule.am
include postproc/findings/Makemodule.am
include postproc/explain/Makemodule.am
include postproc/chakra/Makemodule.am
include postproc/report/Makemodule.am
include postproc/export/Makemodule.am
include postproc/replay/Makemodule.am
include postproc/cli/Makemodule.am
include tests/fuzz/Makemodule.am
if CMOCKA
include tests/unit/Makemodule.am
endif
endif

.PHONY: $(phony)
