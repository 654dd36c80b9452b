# SPDX-License-Identifier: GPL-2.0-or-later
"""A tiny training job, in which every kind of I/O has a known size.

    train.py prepare DIRECTORY    write the samples
    train.py train DIRECTORY      two epochs, a checkpoint after each, and a restore
"""

import os
import sys
from pathlib import Path

SAMPLES = 32
SAMPLE_BYTES = 64 * 1024
BATCH = 4
WORKERS = 2


def prepare(root: Path) -> None:
    (root / "samples").mkdir()
    (root / "ckpt").mkdir()
    for index in range(SAMPLES):
        (root / f"samples/{index:02}.bin").write_bytes(os.urandom(SAMPLE_BYTES))


def sync(path: Path) -> None:
    fd = os.open(path, os.O_RDONLY)
    os.fsync(fd)
    os.close(fd)


def train(root: Path) -> None:
    import torch  # type: ignore[import]
    from torch.profiler import ProfilerActivity, profile, record_function  # type: ignore[import]

    class Samples(torch.utils.data.Dataset):  # type: ignore[misc]
        def __len__(self) -> int:
            return SAMPLES

        def __getitem__(self, index: int) -> torch.Tensor:
            data = bytearray((root / f"samples/{index:02}.bin").read_bytes())
            return torch.frombuffer(data, dtype=torch.uint8)[:512].float() / 255

    torch.set_num_threads(1)
    model = torch.nn.Linear(512, 512)
    loader = torch.utils.data.DataLoader(Samples(), batch_size=BATCH, num_workers=WORKERS)

    def epoch() -> None:
        for batch in loader:
            (model(batch) - batch).square().mean().backward()

    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        epoch()
        with record_function("save"):  # carefully: write, sync, rename, sync the directory
            torch.save(model.state_dict(), root / "ckpt/epoch1.tmp")
            sync(root / "ckpt/epoch1.tmp")
            (root / "ckpt/epoch1.tmp").rename(root / "ckpt/epoch1.pt")
            sync(root / "ckpt")
        epoch()
        with record_function("save"):  # as most programs do
            torch.save(model.state_dict(), root / "ckpt/epoch2.pt")
        with record_function("restore"):
            model.load_state_dict(torch.load(root / "ckpt/epoch2.pt"))
    profiler.export_chrome_trace("profile.json.gz")


if __name__ == "__main__":
    {"prepare": prepare, "train": train}[sys.argv[1]](Path(sys.argv[2]))
