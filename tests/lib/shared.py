# SPDX-License-Identifier: GPL-2.0-or-later
"""Files made by other people, which are kept outside the checkout."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("IOTRACE_DATA", Path(__file__).resolve().parents[3] / "shared/data"))


def shared_file(name: str) -> Path:
    """Skips the test if the file is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not in $IOTRACE_DATA")
    return SHARED / name
