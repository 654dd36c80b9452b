# SPDX-License-Identifier: GPL-2.0-or-later
# Build from the tarball that "make dist" writes: rpmbuild -tb stap2chakra-VERSION.tar.gz

# RHEL 7's protobuf-c is too old for the converter. Elsewhere, --without postproc leaves it out.
%if 0%{?rhel} == 7
%bcond_with postproc
%else
%bcond_without postproc
%endif
%if %{without postproc}
%global debug_package %{nil}
%endif

Name:           stap2chakra
Version:        1.0.0
Release:        1%{?dist}
Summary:        Convert I/O captures to Chakra graphs, summaries and reports
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconfig
%if %{with postproc}
BuildRequires:  protobuf-c-compiler protobuf-c-devel >= 1.3
BuildRequires:  glib2-devel >= 2.56 jansson-devel libzstd-devel >= 1.4 ncurses-devel zlib-devel
%endif

%description
Joins the system calls, page cache activity and block requests in a capture from
stap-iotrace, and writes a Chakra graph, a JSON summary and reports.

%package capture
Summary:        Trace file and block I/O with SystemTap, without BPF
BuildArch:      noarch
Requires:       systemtap-runtime >= 4.0 coreutils grep sed util-linux

%description capture
The iotrace tapset and the stap-iotrace command. Compiling the tracer also needs
systemtap-devel and kernel-devel; running a module built elsewhere does not.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/%{name} %{!?with_postproc:--disable-postproc}
make %{?_smp_mflags}

%install
%make_install

%if %{with postproc}
%files
%license COPYING
%{_bindir}/stap2chakra
%{_datadir}/bash-completion/completions/stap2chakra
%dir %{_datadir}/%{name}
%{_datadir}/%{name}/proto
%{_datadir}/%{name}/*.json
%{_mandir}/man1/*
%{_mandir}/man5/*
%{_docdir}/%{name}
%endif

%files capture
%license COPYING
%{_bindir}/stap-iotrace
%{_prefix}/lib/systemd/system/stap-iotrace.service
%config(noreplace) %{_sysconfdir}/sysconfig/stap-iotrace
%dir %{_datadir}/%{name}
%{_datadir}/%{name}/iotrace.stp
%{_datadir}/%{name}/stap
%{_datadir}/%{name}/tapset
%{_datadir}/bash-completion/completions/stap-iotrace
%{_mandir}/man[38]/*
%if %{without postproc}
%{_mandir}/man[15]/*
%{_docdir}/%{name}
%endif
