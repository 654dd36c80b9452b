# SPDX-License-Identifier: GPL-2.0-or-later
"""--help, the manual pages and bash completion name the same commands and options."""

import re
import subprocess

import pytest
from lib.interface import commands, options
from vm.harness.cache import CHECKOUT, call
from vm.harness.payload import converter

PROGRAMS = {
    "stap2chakra": (converter(), CHECKOUT / "man/stap2chakra.1"),
    "stap-iotrace": (CHECKOUT / "stap/stap-iotrace", CHECKOUT / "man/stap-iotrace.8"),
}
OPTION = r"(?<![\w-])(--[a-z][a-z0-9-]*|-[A-Za-z]\b)"


@pytest.fixture(params=PROGRAMS)
def name(request):
    return request.param


def complete(program, *words):
    script = """. "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        handler=$(complete -p "${1##*/}" | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        $handler "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = CHECKOUT / "packaging/completion.bash"
    return set(call("bash", "-c", script, "bash", completion, program, *words).split())


def test_the_manual_has_an_entry_for_each_option_and_for_no_other(name):
    program, page = PROGRAMS[name]
    tags = re.findall(r"^\.T[PQ].*\n(.*)", page.read_text(), re.MULTILINE)
    plain = re.sub(r"\\f.|\\", "", "\n".join(tags))
    helped = options(program).union(*(options(program, c) for c in commands(program)))
    assert "--output" in helped
    assert set(re.findall(OPTION, plain)) == helped


def test_the_manual_has_a_section_for_each_command_and_for_no_other(name):
    program, page = PROGRAMS[name]
    section = page.read_text().split(".SH COMMANDS")[1].split("\n.SH")[0]
    assert len(commands(program)) >= 3
    assert set(re.findall(r'^\.SS "?([a-z]+)', section, re.MULTILINE)) == commands(program)


def test_completion_offers_each_command_and_its_long_options(name):
    program, _ = PROGRAMS[name]
    assert complete(program, "") == commands(program)
    for command in commands(program):
        expected = {option for option in options(program, command) if option.startswith("--")}
        assert expected and complete(program, command, "--") == expected


@pytest.mark.parametrize(
    "name, command, option",
    [
        ("stap-iotrace", "record", "--layers"),
        ("stap2chakra", "export", "--format"),
        ("stap2chakra", "export", "--table"),
    ],
)
def test_completed_values_are_in_the_help(name, command, option):
    program, _ = PROGRAMS[name]
    (row,) = re.findall(rf"^ +(?:-\w, )?{option}\b.*", call(program, command, "--help"), re.M)
    values = complete(program, command, option, "")
    assert len(values) > 1 and values <= set(re.findall(r"[a-z]+", row))


def test_what_follows_a_double_dash_is_not_ours_to_complete():
    assert complete(PROGRAMS["stap-iotrace"][0], "record", "--", "ls", "--") == set()


@pytest.mark.parametrize("page", sorted(CHECKOUT.glob("man/*.[0-9]*")), ids=lambda page: page.name)
def test_a_manual_page_formats_without_warnings(page):
    argv = ["groff", "-t", "-man", "-Tutf8", "-k", "-ww", page]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert done.stderr == "" and "SEE ALSO" in re.sub(r".\x08|\x1b\[\d+m", "", done.stdout)
