# SPDX-License-Identifier: GPL-2.0-or-later
"""--jobs changes no byte of any output. .ci/run runs these under ThreadSanitizer too."""

import resource
import zlib

import pytest
from lib.capture import Capture, File, Task
from lib.conversion import write, zstd
from lib.packed import unpacked
from lib.release import DATA
from lib.workload import Workload, every_kind


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Each has many batches of events, and many chunks of output."""
    names = Capture()
    for n in range(1000):
        names.open(100 * n, 100 * n + 50, Task(7), File(n), f"/{n:04000}")
    data = bytes(Workload(2, steps=6000, cpus=4).capture)
    files = dict(busy=zstd(data), cut=data[: len(data) // 2], names=bytes(names))
    paths = write(tmp_path_factory.mktemp("inputs"), kinds=bytes(every_kind()), **files)
    return {path.name: path for path in [*paths, DATA / "example.iot"]}


@pytest.mark.parametrize("name", ["busy", "cut", "names", "kinds", "example.iot"])
@pytest.mark.parametrize(
    "command",
    [
        "convert -o out --background --all-calls",
        "convert -o out --gzip --profile timed --checkpoint *",
        "convert -o out --profile astra-sim",
        "export --format perfetto -o out.zst",
        "pack --chunk 8 -o out",
    ],
)
def test_the_outputs_are_the_same(stap2chakra, inputs, tmp_path, name, command):
    def outputs(jobs):
        done = stap2chakra(*command.split(), inputs[name], "--jobs", jobs, cwd=tmp_path)
        return done.stdout, done.stderr, {p.name: p.read_bytes() for p in tmp_path.iterdir()}

    assert outputs(1) == outputs(2) == outputs(7)


def test_chunks_make_one_member_of_gzip_or_frames_of_zstd(stap2chakra, inputs, tmp_path):
    for name in "out", "out.gz", "out.zst":
        stap2chakra("export", "--format=perfetto", inputs["busy"], "-o", tmp_path / name)
    plain, member = (tmp_path / "out").read_bytes(), zlib.decompressobj(wbits=31)
    assert len(plain) > 3 << 20 and unpacked(tmp_path / "out.zst") == plain
    assert member.decompress((tmp_path / "out.gz").read_bytes()) == plain
    assert member.eof and not member.unused_data


@pytest.mark.parametrize("options", [[], ["--gzip"]])
def test_a_write_that_fails_on_a_thread_fails_the_run(stap2chakra, inputs, tmp_path, options):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    keywords = dict(cwd=tmp_path, preexec_fn=limit, status=1)
    assert "too large" in stap2chakra(inputs["busy"], "-j3", *options, **keywords).stderr
    assert not list(tmp_path.iterdir())


def test_a_fault_that_the_reading_thread_finds_is_told(stap2chakra, tmp_path):
    (path,) = write(tmp_path, two=(DATA / "example.iot").read_bytes() + bytes(Capture(id=1)))
    assert (
        "two: holds two different captures" in stap2chakra("summary", path, "-j2", status=1).stderr
    )


@pytest.mark.parametrize("jobs", ["0", "65", "many"])
def test_a_number_out_of_range_is_refused(stap2chakra, jobs):
    assert "from 1 to 64" in stap2chakra("summary", "x", "--jobs", jobs, status=2).stderr
