"""Named arrays in one .npz file."""

from __future__ import annotations

import zipfile
from typing import Any, Mapping

import numpy as np

from gluonbench.common.errors import UsageError


def save_arrays(path: Any, arrays: Mapping[str, Any]) -> None:
    """As numpy.savez, but under any name, and without the time, so that equal arrays give equal files."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=array.nbytes > 2**30) as file:
                np.save(file, array, allow_pickle=False)


def load_arrays(path: Any) -> dict[str, Any]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, AttributeError, TypeError, zipfile.BadZipFile) as error:
        raise UsageError(f"cannot read {path} as a .npz file: {error}") from None
