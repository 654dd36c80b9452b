# SPDX-License-Identifier: GPL-2.0-or-later
"""Write timed graphs by hand, as anyone might, and scenes with metadata calls."""

from __future__ import annotations

from typing import Any

from lib.capture import Layer, Task, varint
from lib.graph import messages
from lib.scene_builder import US
from lib.training import Job

O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND = 1, 2, 0o100, 0o200, 0o1000, 0o2000
O_DSYNC, O_DIRECTORY, O_TMPFILE = 0o10000, 0o200000, 0o20200000
FS_OPS = {"write": "WRITE", "pwrite64": "PWRITE", "read": "READ", "pread64": "PREAD"}


class NamingJob(Job):
    def __init__(self) -> None:
        super().__init__(layers=Layer.ALL | Layer.METADATA)

    def on_path(
        self, task: Task, name: str, *paths: str, took: int = 2 * US, result: int = 0
    ) -> None:
        self.capture.call_enter(self.now, task, name, fd=-1)
        for index, path in enumerate(paths):
            self.capture.call_path(self.now, task, path, second=bool(index))
        self.capture.call_exit(self.now + took, task, elapsed=took, result=result)
        self.now += took + US


def _attribute(name: str, value: Any) -> dict[str, Any]:
    kind = "int64" if name == "result" else {str: "string", bool: "bool"}.get(type(value), "uint64")
    return {"name": name, f"{kind}_val": value}


class Script:
    """Each node follows the last of its thread, and those whose ids are in after."""

    def __init__(self, rank: int = 0) -> None:
        self.rank = rank
        self.nodes: list[Any] = []
        self._last: dict[int, list[int]] = {}

    def _add(self, thread: int, after: list[int], attr: dict[str, Any], **fields: Any) -> int:
        id = len(self.nodes) + 1
        attrs = [_attribute(*pair) for pair in {"thread": thread, **attr}.items()]
        deps = self._last.get(thread, []) + after
        self.nodes.append(messages().Node(id=id, data_deps=deps, attr=attrs, **fields))
        self._last[thread] = [id]
        return id

    def pause(self, ms: int, thread: int = 1) -> int:
        return self._add(thread, [], {}, name="pause", type="COMP_NODE", duration_micros=ms * 1000)

    def call(self, name: str, path: str, *, thread: int = 1, after: list[int] | None = None,
             fd: int = 3, offset: int = 0, size: int = 0, flags: int = 0, **attr: Any) -> int:  # fmt: skip
        """Give a call on a descriptor a file. A transfer's result is its size by default."""
        op = FS_OPS.get(name, "UNKNOWN")
        fs = dict(
            op=f"FS_OP_{op}", pathname=path, fd=fd, offset=offset, size_bytes=size, flags=flags
        )
        attr = {"syscall": name, "result": size if name in FS_OPS else 0, **attr}
        fields = dict(name=name, type="STORAGE_NODE", duration_micros=1, storage={"fs": fs})
        return self._add(thread, after or [], attr, **fields)

    def __bytes__(self) -> bytes:
        attrs = [_attribute("profile", "timed"), _attribute("rank", self.rank)]
        metadata = messages().GlobalMetadata(version="1.0.0", attr=attrs)
        parts = (message.SerializeToString() for message in (metadata, *self.nodes))
        return b"".join(varint(len(part)) + part for part in parts)


def every_call(path: str = "/d/f", other: str = "/d/g") -> Script:
    """One call for each thing that the replayer can do."""
    s = Script()
    s.call("mkdir", f"{path}.dir")
    s.call("openat", path, file=1, flags=O_RDWR | O_CREAT | O_TRUNC)
    for name in "write", "pwrite64", "read", "pread64", "ftruncate", "fallocate", "mmap", "fault":
        s.call(name, path, file=1, size=4096)
    for name in """fsync fdatasync sync_file_range syncfs fstat fchmod fchown flock fcntl fadvise64
            readahead close""".split():
        s.call(name, path, file=1)
    for name in "stat", "access", "readlink", "chmod", "chown", "utimensat", "statfs", "truncate":
        s.call(name, path)
    s.call("getdents64", f"{path}.dir", file=2, size=4096, file_type="directory")
    s.call("link", path, second_path=f"{other}.link")
    s.call("symlink", f"{other}.symlink", second_path=path)
    s.call("renameat2", f"{other}.link", second_path=f"{other}.symlink", flags=2)
    s.call("rename", path, second_path=other)
    s.call("unlink", other)
    s.call("rmdir", f"{path}.dir")
    return s
