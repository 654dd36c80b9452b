# SPDX-License-Identifier: GPL-2.0-or-later
"""A tiny training job under both of PyTorch's observers, for one graph with PyTorch's.

    observed.py prepare DIRECTORY    write the samples
    observed.py train DIRECTORY      an epoch with workers, a checkpoint, and two passes without
"""

import os
import sys
from pathlib import Path

SAMPLES = {"train": 16, "valid": 4}
SAMPLE_BYTES = 64 * 1024
BATCH = 4
WORKERS = 2


def prepare(root: Path) -> None:
    (root / "ckpt").mkdir()
    for name, count in SAMPLES.items():
        (root / name).mkdir()
        for index in range(count):
            (root / f"{name}/{index:02}.bin").write_bytes(os.urandom(SAMPLE_BYTES))


def sync(path: Path) -> None:
    fd = os.open(path, os.O_RDONLY)
    os.fsync(fd)
    os.close(fd)


def train(root: Path) -> None:
    import torch  # type: ignore[import]
    from torch import profiler

    class Samples(torch.utils.data.Dataset):  # type: ignore[misc]
        def __init__(self, name: str) -> None:
            self.name = name

        def __len__(self) -> int:
            return SAMPLES[self.name]

        def __getitem__(self, index: int) -> torch.Tensor:
            data = bytearray((root / f"{self.name}/{index:02}.bin").read_bytes())
            return torch.frombuffer(data, dtype=torch.float32, count=256)

    torch.set_num_threads(1)
    model = torch.nn.Linear(256, 256, bias=False)
    observer = profiler.ExecutionTraceObserver().register_callback("host.json")
    # A forked worker would otherwise write its own operators into the middle of host.json.
    training = torch.utils.data.DataLoader(
        Samples("train"), BATCH, num_workers=WORKERS, worker_init_fn=lambda _: observer.stop()
    )
    validation = torch.utils.data.DataLoader(Samples("valid"), BATCH)

    with profiler.profile(
        activities=[profiler.ProfilerActivity.CPU],
        schedule=profiler.schedule(wait=0, warmup=0, active=1, repeat=1),
        execution_trace_observer=observer,
        on_trace_ready=lambda done: done.export_chrome_trace("profile.json"),
    ):
        for batch in training:
            model(batch).sum().backward()
        with profiler.record_function("save"):
            torch.save(model.state_dict(), root / "ckpt/model.tmp")
            sync(root / "ckpt/model.tmp")
            (root / "ckpt/model.tmp").rename(root / "ckpt/model.pt")
            sync(root / "ckpt")
        for _ in range(2):
            for batch in validation:
                model(batch)
        (root / "log").write_text("done\n")  # in no operator
        sync(root / "log")
        model.weight.sum()


if __name__ == "__main__":
    {"prepare": prepare, "train": train}[sys.argv[1]](Path(sys.argv[2]))
