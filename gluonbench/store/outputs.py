"""The files that a command is to write. It holds them from before it measures, so that no other can."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.results.documents import Document
from gluonbench.store import files


class NotSaved(UsageError):
    def __init__(self, message: str, document: Document) -> None:
        super().__init__(message)
        self.document = document


@dataclass(frozen=True)
class Outputs:
    formats: Mapping[Path, str]
    render: Callable[[Document, str], str]

    @property
    def json(self) -> Path | None:
        return next((path for path, name in self.formats.items() if name == "json"), None)

    def require_usable(self, read: Iterable[Any] = ()) -> None:
        taken = {Path(each).resolve() for each in read if isinstance(each, str | os.PathLike)}
        for path in self.formats:
            files.require_writable(path)
            if path.resolve() in taken:
                raise UsageError(f"{path} is both read and written. Name another --output.")

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Refuses a path that another command holds."""
        with contextlib.ExitStack() as stack:
            for real, path in {path.resolve(): path for path in self.formats}.items():
                stack.enter_context(_locked(real, path))
            yield

    def save(self, document: Document) -> None:
        errors = []
        for path in sorted(self.formats, key=lambda path: path != self.json):
            try:
                files.write_atomically(path, self.render(document, self.formats[path]))
            except OSError as error:
                errors.append(f"cannot write {path}: {error.strerror}.")
        if errors:
            way_out = "Make room, and run the command again; --resume keeps what was measured."
            raise NotSaved(" ".join([*errors, way_out]), document)


@contextlib.contextmanager
def _locked(real: Path, path: Path) -> Iterator[None]:
    """The system lets go of the lock when a command is killed, so a file that is left behind does no harm."""
    import filelock

    beside = real.with_name(f".{real.name[:200]}.lock")
    try:
        lock = filelock.FileLock(beside).acquire(timeout=0)
    except filelock.Timeout:
        raise UsageError(
            f"another command is writing {path}. Wait for it, or name another --output."
        ) from None
    with lock:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                beside.unlink()
