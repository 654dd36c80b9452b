# SPDX-License-Identifier: GPL-2.0-or-later
"""A synthetic training job: its capture, and the profile that PyTorch would write of it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lib.capture import File, Task, dev
from lib.scene_builder import KIB, MS, US, Scene

O_WRONLY, O_TRUNC = 0o1, 0o1000
LOADER = "enumerate(DataLoader)#_{}DataLoaderIter.__next__"
SINGLE, MULTI = LOADER.format("SingleProcess"), LOADER.format("MultiProcessing")


class Job(Scene):
    """The trainer is process 100. An open or a close takes 2 us."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.trainer = self.process("python")
        self.spans: list[tuple[str, int, int, Task]] = []
        self._types: dict[int, str] = {}

    def file_on(self, fs_type: str, path: str, **facts: Any) -> File:
        """On a file system without a device of its own. An empty type is one that is not recorded."""
        number = dev(0, 40 + len(self._types))
        self._types[number] = fs_type
        return self.file(path, fs_type, dev=number, **facts)

    def worker(self) -> Task:
        self._last_pid += 1
        task = Task(self._last_pid)
        self.capture.fork(self.now, self.trainer, task)
        self.capture.thread(self.now, task, "pt_data_worker", parent_pid=self.trainer.tid)
        return task

    def directory(self, path: str) -> File:
        self._last_ino += 1
        file = File(self._last_ino, type="directory")
        self.capture.file_name(self.now, file, path)
        return file

    def open(self, task: Task, file: File, path: str, flags: int = 0) -> None:
        self.capture.open(self.now, self.now + 2 * US, task, file, path, flags=flags)
        if file.dev in self._types:
            self.capture.file_name(self.now + 2 * US, file, path, fs_type=self._types[file.dev])
        self.now += 3 * US

    def close(self, task: Task, file: File) -> None:
        self.call(task, "close", file, 2 * US)

    def rename(self, file: File, path: str) -> None:
        facts: dict[str, Any] = {"renamed": True, "fs_type": self._types.get(file.dev, "")}
        self.capture.file_name(self.now, file, path, task=self.trainer, **facts)
        self.now += US

    def store(self, path: str, *, sync: bool = True, file: File | None = None) -> File:
        """Writes 8 KiB in two calls. The sync takes 3 ms on the device."""
        file = file or self.file(path)
        self.open(self.trainer, file, path, O_WRONLY | O_TRUNC)
        self.write(self.trainer, file, 0)
        self.write(self.trainer, file, 4 * KIB)
        if sync:
            self.fsync(self.trainer, file, size=8 * KIB, data=2 * MS, flush=MS)
        self.close(self.trainer, file)
        return file

    def load(self, task: Task, file: File, path: str, *, cold: bool, size: int = 8 * KIB) -> None:
        """A cold read takes 1 ms on the device, and a warm one 5 us."""
        self.open(task, file, path)
        if cold:
            self.miss(task, file, 0, size)
        else:
            self.call(task, "read", file, 5 * US, offset=0, size=size)
        self.close(task, file)

    @contextmanager
    def span(self, name: str, task: Task | None = None) -> Iterator[None]:
        start = self.now
        self.now += US
        yield
        self.spans.append((name, start, self.now, task or self.trainer))
        self.now += US
        self.capture.end_ns = self.now + MS

    def profile(self, *, base: int = 0, shift: int = 0, pid: int | None = None) -> dict[str, Any]:
        """Times are whole microseconds. With a base they are relative, as in newer profiles."""
        origin = self.capture.start_wall - base + shift
        events = [
            {
                "ph": "X",
                "cat": "user_annotation",
                "name": name,
                "pid": pid or task.process,
                "tid": pid or task.tid,
                "ts": (origin + start) // US,
                "dur": (end - start) // US,
                "args": {"Input Dims": [[1], []], "name": 'not "this" one ]}'},
            }
            for name, start, end, task in self.spans
        ]
        return {"traceEvents": events, **({"baseTimeNanoseconds": base} if base else {})}

    def save_profile(self, directory: Path, **how: Any) -> Path:
        path = directory / "profile.json"
        path.write_text(json.dumps(self.profile(**how), indent=1))
        return path


def small_job(**settings: Any) -> Job:
    """A worker's read, a checkpoint written and renamed, and its restore, each in a span."""
    job = Job(**settings)
    worker, sample = job.worker(), job.file("/srv/samples/first.bin")
    with job.span(MULTI):
        job.load(worker, sample, "/srv/samples/first.bin", cold=True)
    with job.span("save_model"):
        model = job.store("/srv/weights/model.tmp")
        job.rename(model, "/srv/weights/model.pt")
    with job.span("load_model"):
        job.load(job.trainer, model, "/srv/weights/model.pt", cold=False)
    return job
