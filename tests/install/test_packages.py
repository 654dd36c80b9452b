# SPDX-License-Identifier: GPL-2.0-or-later
"""The converter, installed from RPMs and from a clone, does its job away from the checkout."""

import shutil
import subprocess

import pytest
from vm.harness.cache import CHECKOUT, call

EXAMPLE = CHECKOUT / "tests/data/example.iot"


def assert_converts_like_the_build(program, home, stap2chakra):
    shutil.copy(EXAMPLE, home)
    subprocess.run([program, "example.iot", "-o", "installed"], cwd=home, check=True)
    stap2chakra("example.iot", "-o", "built", cwd=home)
    for suffix in ("0.et", "0.summary.json"):
        installed, built = ((home / f"{n}.{suffix}").read_bytes() for n in ("installed", "built"))
        assert installed and installed == built


@pytest.fixture(scope="module")
def packages(tarball, tmp_path_factory):
    """Each RPM's name, and the directory that it is unpacked in."""
    top = tmp_path_factory.mktemp("rpm")
    # --nodeps, because on Debian the RPM database does not know what is installed.
    macros = {"_topdir": top, "_dbpath": top / "db", "optflags": "-O0", "debug_package": "%{nil}"}
    call("rpmbuild", "-tb", "--nodeps", *(f"-D{k} {v}" for k, v in macros.items()), tarball)
    roots = {}
    for package in top.glob("RPMS/*/*.rpm"):
        root = roots[package.name.rsplit("-", 2)[0]] = tmp_path_factory.mktemp("root")
        call("sh", "-c", 'cd "$1" && rpm2cpio "$2" | cpio -id', "sh", root, package)
    return roots


def test_the_converter_package_converts(packages, tmp_path, stap2chakra):
    root = packages["stap2chakra"]
    assert_converts_like_the_build(root / "usr/bin/stap2chakra", tmp_path, stap2chakra)
    assert list(root.glob("usr/share/man/man1/stap2chakra.1*"))


def test_the_capture_package_is_complete_without_the_converter(packages, tarball):
    assert sorted(packages) == ["stap2chakra", "stap2chakra-capture"]
    usr = packages["stap2chakra-capture"] / "usr"
    assert [path.name for path in (usr / "bin").iterdir()] == ["stap-iotrace"]
    installed = {p.name: p.read_bytes() for p in usr.glob("share/stap2chakra/**/*") if p.is_file()}
    sources = [*CHECKOUT.glob("tapset/*"), *CHECKOUT.glob("stap/*")]
    assert installed == {p.name: p.read_bytes() for p in sources if p.name != "Makemodule.am"}

    version = call(usr / "bin/stap-iotrace", "--version").split()[1]
    assert tarball.name == f"stap2chakra-{version}.tar.gz"


def test_a_fresh_clone_runs_the_demo_and_installs(tmp_path, stap2chakra):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    call("git", "clone", CHECKOUT.as_uri(), clone)
    report = call(clone / "setup.sh", "demo", f"--prefix={prefix}", "CFLAGS=-O0")
    for output in ("build/example.0.et", "build/example.0.summary.json"):
        assert output in report and (clone / output).stat().st_size
    assert call("git", "-C", clone, "status", "--porcelain") == ""

    call("make", "-C", clone / "build", "install")
    shutil.rmtree(clone)
    assert_converts_like_the_build(prefix / "bin/stap2chakra", tmp_path, stap2chakra)
