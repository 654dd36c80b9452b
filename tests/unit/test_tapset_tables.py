# SPDX-License-Identifier: GPL-2.0-or-later
"""The tapset's tables agree with the converter's, with the kernel's headers and with each other."""

import platform
import re
import subprocess
from pathlib import Path

import pytest
from tapset import embedded

ROOT = Path(__file__).resolve().parents[2]
TRACER = (ROOT / "stap/iotrace.stp").read_text()
TEXTS = {source.name: source.read_text() for source in embedded.sources()}
ALL_TEXT = "".join(TEXTS.values())

TAPSET = """
#include "kernel_shim.h"
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define CONFIG_IA32_EMULATION
#include "format_calls.stpm.h"
"""
CONVERTER = '#include "model/event.h"\n'
ASYNCHRONOUS = {"io_submit", "io_uring_enter"}  # recorded by the request, and not as calls

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86's headers")


class Compiler:
    def __init__(self, directory):
        self.directory = directory
        self.argv = ["cc", "-w", "-xc", "-"]
        self.argv += [f"-I{path}" for path in (directory, ROOT / "tests/unit", ROOT / "postproc")]

    def preprocess(self, source, *flags):
        return subprocess.check_output([*self.argv, "-E", "-P", *flags], input=source, text=True)

    def run(self, source, statements):
        """The lines that the statements print, split into words."""
        program = self.directory / "program"
        source = f"#include <stdio.h>\n{source}\nint main(void) {{ {statements} }}"
        subprocess.run([*self.argv, "-o", program], input=source, text=True, check=True)
        return [line.split() for line in subprocess.check_output(program, text=True).splitlines()]

    def enums(self, source):
        """By tag, each member's value."""
        found = re.findall(r"\benum (\w+)\s*\{(.*?)\}", self.preprocess(source), re.S)
        members = [
            (tag, name) for tag, body in found for name in re.findall(r"(?:^|,)\s*(\w+)", body)
        ]
        prints = "".join(f'printf("%lld\\n", (long long){name});' for _, name in members)
        enums = {}
        for (tag, name), [value] in zip(members, self.run(source, prints)):
            enums.setdefault(tag, {})[name] = int(value)
        return enums

    def system_calls(self, header):
        macros = self.preprocess(f"#include <{header}>", "-dM")
        return {name: int(n) for name, n in re.findall(r"#define __NR_(\w+) (\d+)", macros)}


@pytest.fixture(scope="module")
def cc(tmp_path_factory):
    compiler = Compiler(tmp_path_factory.mktemp("embedded"))
    embedded.extract(compiler.directory)
    # The kernel's build makes this header from the same list as the one for user space.
    calls = compiler.system_calls("asm/unistd_32.h")
    (compiler.directory / "asm").mkdir()
    (compiler.directory / "asm/unistd_32_ia32.h").write_text(
        "".join(f"#define __NR_ia32_{name} {number}\n" for name, number in calls.items())
    )
    return compiler


@pytest.fixture(scope="module")
def enums(cc):
    """The tapset's, less their prefixes."""
    return {
        tag[len("iot_") :]: {name[len("IOT_") :]: value for name, value in members.items()}
        for tag, members in cc.enums(TAPSET).items()
        if tag.startswith("iot_")
    }


@pytest.fixture(scope="module")
def calls(cc):
    """By name: the number, layer and operation."""
    rows = cc.run(
        TAPSET,
        r"""for (unsigned n = 0; n < ARRAY_SIZE(iot_calls); n++)
            if (iot_calls[n].name)
                printf("%s %u %u %u\n", iot_calls[n].name, n, iot_calls[n].layer, iot_calls[n].op);
        """,
    )
    return {name: tuple(map(int, numbers)) for name, *numbers in rows}


def test_every_enum_of_the_format_is_the_converters(cc, enums):
    converters = cc.enums(CONVERTER)
    # test_encoder.c takes each kind of record to the decoder. The other is not in a capture.
    shared = set(enums) - {"kind", "arguments"}
    assert {"call", "layer", "hook", "io_op", "io_mode", "bio_owner", "page_op"} <= shared
    for tag in shared:
        expected = {n: v for n, v in converters[tag].items() if not n.endswith("_COUNT")}
        expected.pop("IO_UNKNOWN", None)  # what the converter makes of a later version's
        assert enums[tag] == expected, f"enum iot_{tag}"


def test_each_call_has_the_converters_name_number_and_operation(cc, calls):
    row = r'#define ROW(id, number, name, op, ...) printf("%s %d %d\n", name, number, op);'
    converters = {
        name: (int(n), int(op)) for name, n, op in cc.run(CONVERTER + row, "CALL_TABLE(ROW)")
    }
    del converters["unknown"]
    assert {name: (number, op) for name, (number, _, op) in calls.items()} == converters


def spellings(name, table):
    """i386 has some calls twice, as sendfile64 and chown32, and others under other names."""
    if table == "native":
        return [name]
    others = {"mmap": ["mmap2"], "newfstatat": ["fstatat64"], "fadvise64": [name, "fadvise64_64"]}
    return others.get(name, [name, f"{name}64", f"{name}32", f"{name}_time64"])


@pytest.mark.parametrize("table, header", [("native", "unistd_64.h"), ("ia32", "unistd_32.h")])
def test_each_call_is_found_by_the_kernels_number_for_it(cc, calls, table, header):
    numbers = cc.system_calls(f"asm/{header}")
    loop = f'for (int n = 0; n < IOT_CALL_NUMBERS; n++) printf("%d\\n", iot_{table}_calls[n]);'
    found = {n: int(call) for n, [call] in enumerate(cc.run(TAPSET, loop)) if call != "0"}
    expected = {
        numbers[spelling]: call
        for name, (call, _, _) in calls.items()
        for spelling in spellings(name, table)
        if name not in ASYNCHRONOUS and spelling in numbers and spelling not in set(calls) - {name}
    }
    assert found == expected
    missing = {name for name, (call, _, _) in calls.items() if call not in found.values()}
    assert missing - {"fchmodat2"} == ASYNCHRONOUS | {"fault"}  # older headers lack the first


def test_the_syscall_aliases_fire_for_the_released_calls_only(calls, enums):
    layer = enums["layer"]["LAYER_SYSCALL"]
    assert sorted(call for call, its, _ in calls.values() if its == layer) == list(range(1, 25))
    for alias in "enter", "exit":
        first = re.search(rf"^probe iotrace.syscall.{alias} .*\n{{\n(.*)", ALL_TEXT, re.M)[1]
        assert re.search(r"!__iotrace_is_of_syscall_layer\(call\)", first)


def test_the_tracer_records_every_alias_and_can_build_out_every_layer(enums):
    blocks = dict(re.findall(r'^@iotrace_if_built\("(\w+)",$(.*?)^\)', TRACER, re.M | re.S))
    # The metadata layer has no probes beyond those of the syscall layer.
    assert {f"LAYER_{name.upper()}" for name in [*blocks, "metadata"]} == set(enums["layer"])
    blocks["call"] = blocks["syscall"]
    blocks["syscall"] = blocks["syscall"].replace(".call.", ".syscall.")  # which narrows it
    for alias, group in re.findall(r"^probe (iotrace\.(\w+)\.\w+)", ALL_TEXT, re.M):
        assert f"probe {alias} " in (TRACER if group == "task" else blocks[group])


def test_every_kprobe_and_hook_has_a_row_of_hook_points(enums):
    """Without one, a kprobe stays armed when its layer is off, and a hook reads as missing."""
    rows = dict(re.findall(r'\{ "(\w+)", IOT_LAYER_\w+, IOT_(\w+) \}', ALL_TEXT))
    kprobes = set(re.findall(r'\.function\("(\w+)"\)', ALL_TEXT))
    tracepoints = set(re.findall(r'kernel\.trace\("(\w+)"\)', ALL_TEXT))
    assert kprobes <= set(rows) <= kprobes | tracepoints
    attached = set(re.findall(r"iot_want_tracepoint\([^;]*IOT_(HOOK_\w+)\);", ALL_TEXT))
    assert set(enums["hook"]) - attached <= set(rows.values())


def test_only_the_runtime_files_reach_into_systemtaps_runtime():
    private = re.compile(
        r"\b(_stp_\w+|__stp_\w+|stp_\w*lock\w*|STP_\w+|STAPCONF_\w+|STAP_COMPAT_VERSION|CONTEXT"
        r"|kregs|stap_probes?|skipped_count|need_module_refresh)\b|#\s*undef|#include \""
    )
    reaching = {name for name, text in TEXTS.items() if private.search(text)}
    assert reaching == {name for name in TEXTS if name.startswith("runtime_")}
    assert reaching == set(
        re.findall(r"`(runtime_\w+\.stpm?)`", (ROOT / "docs/kernels.md").read_text())
    )


def test_every_file_of_the_tapset_is_installed():
    assert set(re.findall(r"tapset/(\S+)", (ROOT / "tapset/Makemodule.am").read_text())) == set(
        TEXTS
    )


# From each architecture's procedure call standard: its registers, and a call of f(10, ..., 15).
CONVENTIONS = {
    "X86_64": (
        "di, si, dx, cx, r8, r9",
        ".di = 10, .si = 11, .dx = 12, .cx = 13, .r8 = 14, .r9 = 15",
    ),
    "ARM64": ("regs[31]", ".regs = { 10, 11, 12, 13, 14, 15 }"),
    "PPC64": ("gpr[32]", ".gpr = { [3] = 10, 11, 12, 13, 14, 15 }"),
    "S390": ("gprs[16]", ".gprs = { [2] = 10, 11, 12, 13, 14, [15] = (unsigned long)stack }"),
}


@pytest.mark.parametrize("architecture", CONVENTIONS)
def test_a_kprobes_arguments_are_read_with_no_helper_of_the_kernels(cc, architecture):
    """RHEL 8.6 and older lack regs_get_kernel_argument(), and a module cannot link s390's."""
    members, values = CONVENTIONS[architecture]
    source = f"""
        #define CONFIG_{architecture}
        #define IOT_KERNEL_READ
        #define IOT_RUNTIME_READ
        #define _LINUX_PTRACE_H
        #define iot_read(field) (field)
        struct pt_regs {{ unsigned long {members}; }};
        #include "kernel_registers.stpm.h"
    """
    statements = f"""
        unsigned long stack[21] = {{ [160 / 8] = 15 }};
        struct pt_regs regs = {{ {values} }};
        for (int n = 0; n < 6; n++) printf("%lu ", iot_argument(&regs, n));
    """
    assert cc.run(source, statements) == [["10", "11", "12", "13", "14", "15"]]


def test_the_trigger_and_the_converter_know_the_same_pseudo_file_systems():
    ours = re.search(r"#define IOT_PSEUDO_TYPES(.*?)\n\n", ALL_TEXT, re.S)[1]
    table = (ROOT / "postproc/model/file_systems.c").read_text()
    theirs = re.findall(r'"(\w+)"', re.search(r"FS_PSEUDO, (.*?)NULL", table, re.S)[1])
    assert "proc" in theirs and re.findall(r"\w+", ours) == theirs
