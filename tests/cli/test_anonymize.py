# SPDX-License-Identifier: GPL-2.0-or-later
"""--anonymize leaves no name in any output, and changes nothing else."""

import gzip
import hmac
import json
import re

import pytest
from lib.capture import Opf, Task
from lib.scene_builder import KIB, MS
from lib.training import MULTI, small_job

KEY = b"sixteen or more bytes"
KEYED = "--anonymize-key=../key"
NAMES = """srv samples first.bin weights model.tmp model.pt python pt_data_worker jbd2/sda-8
    secret-host secret-option save_model load_model noisy-peer its-thread no-such-file wal""".split()
DATA = "--checkpoint=*.pt --kineto=../profile.json --kineto-span=checkpoint=*_model"
COMMANDS = [
    f"convert --background {DATA} ../scene.iot",
    "convert --gzip ../scene.iot",
    "convert --profile=astra-sim ../scene.iot",
    f"summary {DATA} --dataloader=samples ../scene.iot",
    "summary --interval=5ms --path=/srv --comm=python ../scene.iot",
    f"report --html=page {DATA} ../scene.iot",
    "explain --slowest=100 ../scene.iot",
    "dump ../scene.iot",
    "dump --json ../scene.iot",
    "dump --operations ../scene.iot",
    "dump ../scene.0.et",
    "dump --json ../scene.0.et",
    "export --format=perfetto -o out ../scene.iot",
    "export --format=fio -o out ../scene.iot",
    "export --format=csv --table=calls --by=dir -o out ../scene.iot",
    "export --format=csv --table=requests --by=thread -o out ../scene.iot",
    "export --format=csv --table=waits --by=comm -o out ../scene.iot",
    "merge -o out ../scene.0.summary.json",
    "top --by=thread ../scene.iot",
    "diff ../scene.iot ../scene.0.summary.json",
    f"convert --profile=timed {DATA} ../scene.iot",
]


@pytest.fixture(scope="module")
def home(stap2chakra, tmp_path_factory):
    home = tmp_path_factory.mktemp("names")
    job = small_job(host="secret-host", options="only=secret-option")
    c, peer, log = job.capture, Task(500), job.file("/srv/wal")
    c.thread(job.now, peer, "noisy-peer")
    c.thread(job.now, Task(501, 500), "its-thread", "noisy-peer")
    c.open(job.now, job.now + MS, Task(501, 500), None, "../no-such-file", result=-2)
    for number in range(30):
        job.direct(peer, "pread64", log, (99 + number) * 4 * KIB)
        job.write(job.trainer, log, 0)
        job.request(job.now, MS, peer, log, 1 << 20, 1 << 20, cached=False, opf=Opf.WRITE)
        job.fsync(job.trainer, log, data=2 * MS, journal=MS)
    job.save(home)
    job.save_profile(home)
    (home / "key").write_bytes(KEY)
    (home / "work").mkdir()
    stap2chakra("-o", "../", *COMMANDS[0].split()[1:], cwd=home / "work")
    return home


@pytest.fixture
def outputs(stap2chakra, home):
    def run(command, *options):
        done = stap2chakra(*command.split(), *options, cwd=home / "work", text=False)
        parts = [done.stdout, done.stderr]
        for path in sorted((home / "work").iterdir()):
            data = path.read_bytes()
            parts.append(gzip.decompress(data) if path.suffix == ".gz" else data)
            path.unlink()
        return b"\n".join(parts)

    return run


def names_in(data):
    return {name for name in NAMES if re.search(rb"(?<![a-z])" + re.escape(name.encode()), data)}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_name_is_left(outputs, command):
    assert names_in(outputs(command))
    assert not names_in(outputs(command, "--anonymize"))


def test_the_search_covers_every_name_and_every_command(stap2chakra, outputs):
    assert set().union(*(names_in(outputs(command)) for command in COMMANDS)) == set(NAMES)
    section = stap2chakra("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    # test_timed.py has the names that check prints. replay and pack refuse the option.
    assert {line.split()[0] for line in section.splitlines()} == {"check", "pack", "replay"} | {
        command.split()[0] for command in COMMANDS
    }


def hashed(path):
    def one(name):
        keep = name in ("", ".", "..")
        return name if keep else hmac.new(KEY, name.encode(), "sha256").hexdigest()[:15]

    return "/".join(map(one, path.split("/")))


def test_only_names_change_and_paths_keep_their_shape(outputs):
    def expected(value, key=None):
        if isinstance(value, dict):
            return {k: expected(v, k) for k, v in value.items()}
        if isinstance(value, list):
            return [expected(item) for item in value]
        if key == "comm" and value:
            value = value.replace("/", "\n")
        return hashed(value) if value and key in ("path", "comm", "host", "span") else value

    plain = json.loads(outputs(COMMANDS[3]))
    assert MULTI in [row["span"] for row in plain["data_ops"]]
    plain["capture"]["options"] = None
    assert json.loads(outputs(COMMANDS[3], KEYED)) == expected(plain)


def test_a_random_key_is_new_each_time(outputs):
    assert outputs("dump ../scene.iot --anonymize") != outputs("dump ../scene.iot --anonymize")


@pytest.mark.parametrize("key, cause", [(b"short", "from 16 to 4096"), (None, "No such file")])
def test_a_bad_key_is_refused(stap2chakra, home, tmp_path, key, cause):
    if key:
        (tmp_path / "key").write_bytes(key)
    done = stap2chakra("dump", home / "scene.iot", "--anonymize-key", tmp_path / "key", status=1)
    assert cause in done.stderr and not done.stdout
