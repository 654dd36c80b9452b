# SPDX-License-Identifier: GPL-2.0-or-later
"""The doctor and the install page on RHEL, whose programs are stood in for. Nothing is loaded."""

import re
import subprocess

import pytest
from vm.harness.cache import CHECKOUT

LAUNCHER = CHECKOUT / "stap/stap-iotrace"
RELEASE = "5.14.0-570.12.1.el9_6.x86_64"


@pytest.fixture
def shell(tmp_path):
    """Runs a command with the given programs, as shell scripts, first on the PATH."""

    def run(command, **programs):
        for name, script in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "LAUNCHER": str(LAUNCHER)}
        argv = ["sh", "-c", command]
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    return run


def says_version(package):
    """SystemTap's -V, from an RPM if the version has a release."""
    number, _, release = package.partition("-")
    origin = f"rpm {package}" if release else "non-git sources"
    return f"echo 'Systemtap module loader/runner (version {number}, {origin})'"


@pytest.mark.parametrize(
    "builder, recorded, runner, runs",
    [
        ("4.9-3.el8", True, "5.2-2.el9", True),
        ("5.2-2.el9", True, "4.9-3.el9", True),
        ("4.9-3.el8", True, "4.9-3.el8", True),
        ("4.9-3.el8", True, "4.8-2.el8", False),
        ("4.8-2.el8", True, "4.9-3.el8", False),
        ("4.9", True, "4.9-3.el8", False),
        ("4.9-3.el8", True, "4.9", False),
        ("4.6-4.el8", True, "4.8-2.el8", True),
        ("4.5-3.el8", True, "4.6-4.el8", False),
        ("4.4-10.el8", True, "4.5-3.el8", True),
        ("4.4-10.el8", True, "4.3-4.el8", False),
        ("4.0-13.el7", True, "4.5-3.el8", True),
        ("4.0-13.el7", True, "4.8", False),
        ("4.9-3.el8", False, "4.9-3.el8", True),
        ("5.0-4.el9", False, "4.9-3.el9", True),
        ("4.8-2.el8", False, "4.9-3.el8", False),
    ],
)
def test_a_module_needs_a_staprun_with_its_transport(
    shell, tmp_path, builder, recorded, runner, runs
):
    strings = ["parmtype=target_pid:long", f"vermagic={RELEASE} SMP", f"{builder[:3]}/0.188"]
    strings += [f"systemtap={builder}"] * recorded
    (tmp_path / "x.ko").write_text("\0".join(["", *strings, ""]))
    found = shell("$LAUNCHER doctor -m x.ko", staprun=says_version(runner), uname=f"echo {RELEASE}")
    assert ("ok    module: " if runs else f"which staprun {runner} cannot run") in found


@pytest.mark.parametrize("variant", ["", "+rt", "+64k", "+debug"])
def test_the_headers_are_asked_for_by_what_every_variant_provides(shell, variant):
    found = shell("$LAUNCHER doctor", uname=f"echo {RELEASE}{variant}", dnf="printf '%s\\n' \"$@\"")
    (fix,) = re.findall(r"^FAIL  kernel-devel: .*\n +fix: (.*)", found, re.MULTILINE)
    assert shell(fix).splitlines() == ["install", f"kernel-devel-uname-r = {RELEASE}{variant}"]


# RHEL's secure_path has nothing under /usr/local, nor anything else that the user added.
SUDO = 'PATH=$PWD/secure exec "$@"'


def sudo_commands(page, program):
    found = re.findall(f"^    (sudo .*{program}.*)", (CHECKOUT / page).read_text(), re.MULTILINE)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/install.md"])
def test_sudo_finds_the_launcher_in_each_command_of_a_page(shell, tmp_path, page):
    (tmp_path / "stap").mkdir()
    programs = {"sudo": SUDO, "stap-iotrace": "echo found", "stap/stap-iotrace": "echo found"}
    assert {shell(line, **programs) for line in sudo_commands(page, "stap-iotrace")} == {"found\n"}


@pytest.mark.parametrize("page", ["README.md", "docs/install.md"])
def test_a_page_installs_the_headers_of_the_running_variant(shell, tmp_path, page):
    (tmp_path / "secure").mkdir()
    programs = {"sudo": SUDO, "uname": f"echo {RELEASE}+rt", "secure/dnf": "printf '%s\\n' \"$@\""}
    asked = shell(sudo_commands(page, "dnf")[0], **programs).splitlines()
    assert f"kernel-devel-uname-r = {RELEASE}+rt" in asked
