"""Reads and writes NumPy's files: a .npy file of one array, or a .npz file of named ones."""

from __future__ import annotations

import zipfile
from typing import Any, Mapping

import numpy as np

from gluonbench.common.errors import UsageError

_UNREADABLE = (OSError, ValueError, EOFError, MemoryError, OverflowError, zipfile.BadZipFile)


def save_arrays(path: Any, arrays: Mapping[str, Any]) -> None:
    """Writes a .npz file at exactly `path`. It has no time stamps, so equal arrays give equal files."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=array.nbytes > 2**30) as file:
                np.save(file, array, allow_pickle=False)


def load_arrays(path: Any) -> dict[str, Any]:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (*_UNREADABLE, AttributeError, TypeError) as error:
        raise UsageError(f"cannot read {path} as a .npz file: {error}") from None


def mapped_array(path: Any) -> Any:
    """Maps a .npy file into memory. Nothing is allocated, even if its header claims too much."""
    try:
        with np.errstate(over="ignore"):
            array = np.load(path, mmap_mode="r", allow_pickle=False)
    except _UNREADABLE as error:
        raise UsageError(
            f"cannot read {path} as a .npy file: {getattr(error, 'strerror', None) or error}. "
            "It must hold one whole array of numbers, as numpy.save writes it."
        ) from None
    if not isinstance(array, np.ndarray):
        raise UsageError(f"{path} holds several arrays. Save the one you mean with numpy.save.")
    return array
