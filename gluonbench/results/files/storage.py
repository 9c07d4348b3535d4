"""Reads result files, and writes any file so that it is either whole or untouched."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.results.capacity import Capacity
from gluonbench.results.documents import FORMAT, Check, Document, Run
from gluonbench.results.files import migrations
from gluonbench.results.files.decoding import record_from
from gluonbench.results.history import History
from gluonbench.results.model import Model
from gluonbench.results.script_profile import ScriptProfile

KINDS: dict[str, type[Document]] = {
    "run": Run,
    "check": Check,
    "model": Model,
    "capacity": Capacity,
    "history": History,
    "profile": ScriptProfile,
}
Source = str | os.PathLike[str] | Document
_DEEPEST = 64  # twice a suite's limit, and well within what the reports can walk


class NotAResult(UsageError):
    """Raised for a file that is sound JSON, but of some other program."""


def load(path: str | os.PathLike[str], with_samples: bool = True) -> Document:
    try:
        data = json.loads(Path(path).read_bytes(), object_hook=None if with_samples else _without_samples)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged, or is not JSON: {error}.") from None
    return document_from(data, str(path))


def named(source: Source, name: str) -> tuple[str, Document]:
    """Returns a file's path and its document. A document that is given goes by `name`."""
    if isinstance(source, Document):
        return name, source
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"{name} must be a result file, or what a command returned. It is {source!r}.")
    return os.fspath(source), load(source)


def _without_samples(record: dict[str, Any]) -> dict[str, Any]:
    record.pop("samples_s", None)
    record.pop("observations", None)
    return record


def document_from(data: Any, origin: str) -> Document:
    if not isinstance(data, dict) or not isinstance(data.get("format"), int) or "kind" not in data:
        raise NotAResult(f"{origin} is not a gluonbench result file: it has no `format` and `kind`.")
    if data["format"] > FORMAT or str(data["kind"]) not in KINDS:
        raise UsageError(
            f"{origin} is a {data['kind']!r} file of format {data['format']}, written by a newer gluonbench; "
            f"this one reads format {FORMAT}. Upgrade gluonbench."
        )
    if _depth(data) > _DEEPEST:
        raise UsageError(f"{origin} is damaged: it is nested more than {_DEEPEST} deep.")
    document = record_from(KINDS[data["kind"]], data, origin)
    migrations.migrate(document, data)
    return document


def _depth(data: Any) -> int:
    level, depth = [data], 0
    while level:
        items = itertools.chain.from_iterable(e.values() if isinstance(e, dict) else e for e in level)
        level, depth = [item for item in items if type(item) in (dict, list)], depth + 1
    return depth


def require_writable(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise UsageError(f"cannot write to the folder {path.resolve().parent}: {error.strerror}.") from None


def require_spared(
    flag: str, written: Iterable[Path], read: Iterable[Any], outputs: Iterable[Path] = ()
) -> None:
    """Refuses to let `flag` write where it cannot, or over a file that the command reads or writes too."""
    uses = {
        Path(each).resolve(): "is both read and written"
        for each in read
        if isinstance(each, str | os.PathLike)
    }
    uses.update((each.resolve(), "--output writes") for each in outputs)
    for path in written:
        require_writable(path)
        if path.resolve() in uses:
            raise UsageError(
                f"{flag} would overwrite {path}, which {uses[path.resolve()]}. Give it another name."
            )


def move_aside(path: Path) -> Path:
    """Renames a file to the first free name with a number at its end, and returns that."""
    names = (path.with_name(f"{path.name}.{number}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))


def is_free_for(path: Path, content: str | bytes) -> bool:
    """Whether writing `content` there would lose nothing."""
    return not path.exists() or (path.is_file() and path.read_bytes() == _encoded(content))


def _encoded(content: str | bytes) -> bytes:
    return content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content


def write_new(contents: Mapping[Path, bytes], flag: str) -> None:
    """Writes all these files, or none if one would replace a file with other contents."""
    for path, content in contents.items():
        if not is_free_for(path, content):
            raise UsageError(f"{flag} would overwrite {path}. Give it another name, or delete that file.")
    for path, content in contents.items():
        try:
            write_atomically(path, content)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    real = path.resolve()
    data = _encoded(content)
    if real.exists() and not real.is_file():  # a device or a named pipe, which must not be replaced
        real.write_bytes(data)
        return
    draft = real.with_name(f".{real.name[:50]}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(real, draft)
        os.replace(draft, real)
    finally:
        draft.unlink(missing_ok=True)
