"""The command `history`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from gluonbench.commands import documents
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.common.errors import UsageError
from gluonbench.judge import accept_file
from gluonbench.judge.history.analysis import history_of
from gluonbench.judge.history.nights import ResultSet, joined
from gluonbench.options.declaration import listed
from gluonbench.options.settings import Settings
from gluonbench.results.documents import Check, Document, Run
from gluonbench.results.files import storage
from gluonbench.results.files.journal import Journal
from gluonbench.results.model import Model


@with_keywords
def history(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], **flags: Any
) -> documents.History:
    """Reads result files, or folders of them, and finds the nights on which they changed.

    The keywords are the command's flags.
    """
    settings = Settings.of("history", flags)
    paths = list(sources) if isinstance(sources, Iterator) else listed("sources", sources)
    if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise UsageError("a history is made of saved results. Name their files, or a folder of them.")
    outputs = outputs_of(flags, read=[*paths, settings.accept])
    with outputs.held():
        accepted = accept_file.read(settings.accept)
        found = history_of(read_nights(paths, spared=outputs.formats), settings, accepted)
        outputs.save_derived(found)
    return documents.History(**vars(found))


def read_nights(sources: Sequence[str | os.PathLike[str]], spared: Iterable[Path] = ()) -> ResultSet:
    found, seen = ResultSet(), {path.resolve() for path in spared}
    for source in map(Path, sources):
        if not source.exists():
            raise UsageError(f"there is no file or folder {source}.")
        for path in sorted(source.rglob("*.[jJ][sS][oO][nN]")) if source.is_dir() else [source]:
            if path.resolve() not in seen:
                seen.add(path.resolve())
                _add(found, str(path))
        for journal in sorted(source.rglob("*.[jJ][sS][oO][nN].journal")) if source.is_dir() else ():
            _add(found, str(journal))
    found.nights = joined(sorted(found.nights, key=lambda each: each.created))
    return found


def _add(found: ResultSet, name: str) -> None:
    try:
        document = _measurement(name)
        found.add(name, document, _created(document, name))
    except UsageError as error:
        found.left_out[name] = str(error)
        if not isinstance(error, storage.NotAResult):
            found.damaged.append(name)


def _measurement(name: str) -> Document:
    """Loads a result file, or the header of a journal, which is all that a killed command leaves."""
    journal = Journal(Path(name).with_suffix("")).read() if name.endswith(".journal") else None
    document = journal[0] if journal else storage.load(name, with_samples=False)
    if not isinstance(document, Run | Model | Check) or getattr(document, "method", None) == "saved":
        raise storage.NotAResult(f"{name} is not from `run`, `model` or `check`.")
    return document


def _created(document: Document, name: str) -> datetime:
    try:
        created = datetime.fromisoformat(document.created.replace("Z", "+00:00"))
    except ValueError:
        raise UsageError(f"{name} is damaged: `created` is no date.") from None
    return created.replace(tzinfo=created.tzinfo or timezone.utc).astimezone(timezone.utc)
