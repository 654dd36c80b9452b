# SPDX-License-Identifier: GPL-2.0-or-later
"""What stap-iotrace record gives to its command and to staprun, and what it says of them."""

import re
import shlex

import pytest
from lib.launcher import PRELUDE, Recordings
from vm.harness.cache import CHECKOUT, call

pytestmark = pytest.mark.first_guest

SHELLS = ["dash", "bash"]
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def hostile_environment():
    """Every variable that the launcher or a shell sets, and names that a shell cannot hold."""
    source = (CHECKOUT / "stap/stap-iotrace").read_text()
    names = re.findall(r"\b([A-Z_]+|_[a-z_]+)=", source)
    names += call("env", "-i", "bash", "-c", "compgen -v").split()
    return {
        **{name: "7" for name in [*names, "OLDPWD", "OPTIND", "PS1", "PS2", "MAIL"]},
        "PATH": PATH,
        "LC_ALL": "POSIX",
        "SHELLOPTS": "hashall",
        "dotted.name": "two\nlines, 'quoted' $(exit) \\ é",
        "-dash": "",
        "BASH_FUNC_module%%": "() {  echo loaded\n}",
    }


ENVIRONMENTS = {"hostile": hostile_environment(), "bare": {"PATH": PATH}}

SCRIPT = r"""
    make_fs ext4 "$DISK1" /mnt
    cd /mnt
    for shell in dash bash; do
        ln -sf $shell /bin/sh
        for name in hostile bare; do
            declare -n variables=$name
            attempt $name-$shell env -i -- "${variables[@]}" \
                stap-iotrace record -m "$MODULE" -o "$OUT/$name-$shell.iot" -- env -0
        done
    done
    ln -sf dash /bin/sh

    mkdir rate=1
    cp /usr/local/bin/put rate=1
    attempt equals record -o "$OUT/equals.iot" -- rate=1/put equals 2

    attempt daemon record -o "$OUT/daemon.iot" -- \
        sh -c 'setsid sleep 600 </dev/null >/dev/null 2>&1 & echo $!'
    kill "$(<"$OUT/daemon.out")"

    # The tracer follows at most 4,096 children of a process that exits.
    attempt limit record -o "$OUT/limit.iot" --layers block -- \
        perl -MPOSIX -e 'fork or _exit(0) for 1 .. 4100'

    # This staprun stands in for versions that no guest has.
    mkdir /tmp/bin
    ln -s "$(command -v staprun)" /tmp/real-staprun
    PATH=/tmp/bin:$PATH
    cat >/tmp/bin/staprun <<'END'
#!/bin/sh
[ "$1" != -V ] || exec echo "Systemtap module loader/runner (version $RUNNER)"
[ -z "$RUNNER" ] || exec echo "$@" >&2
echo 'stapio:reader_thread:214: ERROR: bufhdr corrupt, attempting resync: Success' >&2
echo 'stapio:reader_thread_serialmode:301: ERROR: unexpected sequence=7: Success' >&2
exec /tmp/real-staprun "$@"
END
    chmod +x /tmp/bin/staprun
    attempt errors record -o "$OUT/errors.iot" -- put errors 2
    printf '\0%s\0' parmtype=target_pid:long "vermagic=$(uname -r)" 4.4/0.182 x.mod.c >x.ko
    RUNNER='4.4, Debian version 4.4-2' attempt shared stap-iotrace record -m x.ko
    RUNNER='4.4, rpm 4.4-10.el8' attempt per-cpu stap-iotrace record -m x.ko
"""


@pytest.fixture(scope="module")
def runs(guest, stap2chakra):
    arrays = "".join(
        f"    {name}=({shlex.join(map('='.join, variables.items()))})\n"
        for name, variables in ENVIRONMENTS.items()
    )
    return Recordings(guest.run(PRELUDE + arrays + SCRIPT, timeout_s=1200), stap2chakra)


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_the_command_gets_exactly_the_environment_that_was_given(runs, name, shell):
    run = f"{name}-{shell}"
    assert runs.status(run) == 0, runs.err(run)
    entries = runs.out(run).split("\0")[:-1]
    assert dict(entry.split("=", 1) for entry in entries) == ENVIRONMENTS[name]


def test_a_command_may_have_an_equals_sign_in_its_name(runs):
    assert runs.written("equals") == {"/mnt/equals": 2 * 4096}


def test_a_command_that_daemonizes_is_pointed_out(runs):
    assert runs.status("daemon") == 0
    assert "1 of its descendants" in runs.err("daemon")
    assert f"'record --pid {runs.out('daemon').strip()}'" in runs.err("daemon")
    assert "descendants" not in runs.err("equals")


def test_the_last_line_counts_what_the_tracer_had_no_room_for(runs):
    overflows = runs.summary("limit")["loss"]["overflows"]
    assert overflows > 0
    assert runs.err("limit").endswith(f"and {overflows} records to the tracer's limits\n")


def test_an_error_that_stapio_survives_does_not_end_the_recording(runs):
    assert runs.status("errors") == 0 and runs.written("errors") == {"/mnt/errors": 2 * 4096}
    assert "bufhdr corrupt" in runs.err("errors") and "sequence" not in runs.err("errors")


def test_the_large_default_buffer_is_not_multiplied_by_the_cpus(runs):
    assert "-b 64 " in runs.err("shared")
    assert "announce=1" in runs.err("per-cpu") and "-b " not in runs.err("per-cpu")
