"""The files of --output. A command locks them before it measures, so that no other can write them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.results.documents import Document
from gluonbench.results.files import storage

_WAY_OUT = "Name another --output, or delete that file."


class NotSaved(UsageError):
    """Raised when a file cannot be written. It carries the document, so that it can still be shown."""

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
        storage.require_spared("--output", self.formats, read)
        for path in self._existing_json():
            if isinstance(_result_in(path), storage.NotAResult):
                raise UsageError(f"{path} is not a gluonbench result file, and would be lost. {_WAY_OUT}")

    def save_derived(self, document: Document) -> None:
        """Saves a document that follows from other files. It replaces only a result of its own kind."""
        for path in self._existing_json():
            earlier = _result_in(path)
            if isinstance(earlier, Document) and not _may_replace(document, earlier):
                raise UsageError(f"{path} holds another result, which would be lost. {_WAY_OUT}")
        self.save(document)

    def existing(self) -> list[Path]:
        return [path for path in self.formats if path.is_file() and path.stat().st_size]

    def _existing_json(self) -> list[Path]:
        return [path for path in self.existing() if self.formats[path] == "json"]

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Locks the files for the block, and refuses one that another command holds."""
        with contextlib.ExitStack() as stack:
            for real, path in {path.resolve(): path for path in self.formats}.items():
                stack.enter_context(_locked(real, path))
            yield

    def save(self, document: Document, spared: Collection[Path] = ()) -> None:
        errors = []
        for path in sorted(
            (path for path in self.formats if path not in spared), key=lambda path: path != self.json
        ):
            try:
                text = self.render(document, self.formats[path])
                if path in self._existing_json() and isinstance(_result_in(path), UsageError):
                    messages.warn(
                        f"{path} could not be read as a result, and is now {storage.move_aside(path)}"
                    )
                storage.write_atomically(path, text)
            except OSError as error:
                errors.append(f"cannot write {path}: {error.strerror}.")
        if errors:
            way_out = "Make room, and run the command again; --resume keeps what was measured."
            raise NotSaved(" ".join([*errors, way_out]), document)


def _result_in(path: Path) -> Document | UsageError:
    try:
        return storage.load(path, with_samples=False)
    except UsageError as error:
        return error


def _may_replace(document: Document, earlier: Document) -> bool:
    """Whether nothing is lost: a comparison of saved runs can be made again, but a measurement cannot."""
    method, earlier_method = (getattr(each, "method", None) for each in (document, earlier))
    is_as_whole = document.complete or not earlier.complete or method == "saved"
    return (document.kind, method) == (earlier.kind, earlier_method) and is_as_whole


@contextlib.contextmanager
def _locked(real: Path, path: Path) -> Iterator[None]:
    """Locks one file. The system lets go when a command is killed, so a lock file that stays does no harm."""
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
