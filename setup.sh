#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Install what is missing (with apt or dnf), build in build/, and run the demonstration or the tests.
set -eu

APT_BUILD="gcc libc6-dev make autoconf automake pkg-config libprotobuf-c-dev protobuf-c-compiler
	libjansson-dev libglib2.0-dev zlib1g-dev libzstd-dev libncurses-dev"
APT_TEST="libcmocka-dev python3-pytest python3-pytest-xdist python3-protobuf python3-jsonschema
	protobuf-compiler git zstd jq man-db groff-base time rpm fio blktrace strace chromium
	openmpi-bin qemu-system-x86 mmdebstrap debian-archive-keyring e2fsprogs cpio ovmf sbsigntool
	openssl mypy btrfs-progs tmux python3-pandas python3-distributed kmod qemu-system-arm
	gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
APT_LINT="clang clang-format clang-tidy libclang-rt-dev shellcheck black"

DNF_BUILD="gcc make autoconf automake pkgconf-pkg-config protobuf-c-devel protobuf-c-compiler
	jansson-devel glib2-devel zlib-devel libzstd-devel ncurses-devel"
DNF_TEST="libcmocka-devel python3-pytest python3-pytest-xdist python3-protobuf python3-jsonschema
	protobuf-compiler git-core zstd jq man-db groff-base time rpm-build openmpi fio blktrace chromium
	tmux strace"
DNF_LINT="clang clang-tools-extra compiler-rt ShellCheck black python3-mypy"

usage() {
	cat <<EOF
Usage: ./setup.sh demo|test|tools [CONFIGURE OPTION]...

  demo    build, convert the example capture and print its report; needs no kernel access
  test    build and run every test; those in guests need root, mmdebstrap and QEMU
  tools   only install packages: those for the tests, and the linters that .ci/run uses
EOF
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
	missing=
	for package; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
			missing="$missing $package"
	done
	[ -n "$missing" ] || return 0
	echo "Installing$missing"
	# One unreachable source of other packages should not stop us.
	as_root apt-get -qq update || :
	# shellcheck disable=SC2086
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
		install -qq --no-install-recommends $missing
}

dnf_install() {
	rpm -q --whatprovides "$@" >/dev/null || as_root dnf -y install "$@" || {
		echo "setup.sh: on RHEL and its rebuilds, enable the CRB (PowerTools) repository," \
			"and EPEL for the tests" >&2
		exit 1
	}
}

# install_packages APT_LIST DNF_LIST
# shellcheck disable=SC2086
install_packages() {
	if command -v apt-get >/dev/null; then
		apt_install $1
	elif command -v dnf >/dev/null; then
		dnf_install $2
	else
		echo "setup.sh: found neither apt nor dnf; assuming the equivalents of:" $1 >&2
	fi
}

build() {
	echo "Building in build/"
	autoreconf --install
	mkdir -p build
	(cd build && ../configure --quiet "$@")
	make -s -C build -j"$(nproc)" >/dev/null
}

cd "$(dirname "$0")"
action=${1-}
[ $# -eq 0 ] || shift
case $action in
demo)
	install_packages "$APT_BUILD" "$DNF_BUILD"
	build "$@"
	build/stap2chakra convert tests/data/example.iot -o build/example
	;;
test)
	install_packages "$APT_BUILD $APT_TEST" "$DNF_BUILD $DNF_TEST"
	build "$@"
	exec tests/run
	;;
tools)
	install_packages "$APT_BUILD $APT_TEST $APT_LINT" "$DNF_BUILD $DNF_TEST $DNF_LINT"
	;;
-h | --help)
	usage
	;;
*)
	usage >&2
	exit 2
	;;
esac
