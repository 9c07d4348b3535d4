"""SHA-256 digests of files and of code. A file is read again only if its size or time has changed."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path


def file_digest(path: Path) -> str:
    status = path.stat()
    return _digest(path.absolute(), status.st_size, status.st_mtime_ns)


def code_digest(path: Path) -> str:
    """Returns a short digest of a module, or of all the Python files of a package."""
    files = sorted(each for each in path.rglob("*.py") if each.is_file()) if path.is_dir() else [path]
    listing = [(each.relative_to(path).as_posix(), file_digest(each)) for each in files]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]


@functools.lru_cache(maxsize=None)
def _digest(path: Path, *_version: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()
