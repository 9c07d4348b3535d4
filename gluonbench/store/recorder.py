"""Sees that what was measured reaches the user's files, however the run ends."""

from __future__ import annotations

import contextlib
import copy
import os
import signal
import threading
from collections.abc import Callable, Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from gluonbench import report
from gluonbench.common import messages, units
from gluonbench.common.errors import UsageError
from gluonbench.plan import digests
from gluonbench.results.documents import Document
from gluonbench.results.result import NOT_VERIFIED
from gluonbench.store import files
from gluonbench.store.journal import Journal

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
# Results from before and after a resume must be alike in these.
_SAME_ENVIRONMENT = ("mxnet", "library_sha256", "processor", "gpu", "ctx", "threads", "variables", "python")
# These change how long a check goes on and how it is judged, but no measurement.
_JUDGING = ("max_time", "max_pairs", "threshold", "strict")


class Interrupted(KeyboardInterrupt):
    """Carries what was finished by then."""

    def __init__(self, document: Document, can_resume: bool) -> None:
        super().__init__()
        self.document, self.can_resume = document, can_resume


class NotSaved(UsageError):
    def __init__(self, message: str, document: Document) -> None:
        super().__init__(message)
        self.document = document


class Recorder:
    def __init__(self, output: Paths, resume: bool = False) -> None:
        """Refuses a bad path now, before anything is measured."""
        named = [output] if isinstance(output, str | os.PathLike) else output or ()
        self._paths = [Path(path) for path in named]
        for path in self._paths:
            report.format_of(path)
            files.require_writable(path)
        self._json = next((path for path in self._paths if report.format_of(path) == "json"), None)
        if resume and self._json is None:
            raise UsageError("--resume goes on with a result file. Name it with --output FILE.json.")
        self._resume = resume
        self._journal = Journal(self._json or self._paths[0]) if self._paths else None
        self._earlier: list[Any] = []
        self._header = Document()
        self._has_entries = False

    def begin(
        self, document: Document, entries_of: Callable[[Any], list[Any]], selected: Container[str] = ()
    ) -> list[Any]:
        """Returns the entries of the run to resume: from its journal, or else by `entries_of` its file.

        Under another timeout, it leaves out those of the `selected` ids that more time might mend.
        """
        self._header = copy.deepcopy(document)
        self._header.complete = False
        if not (self._resume and self._journal and self._json):
            return []
        found = self._journal.read()
        if found is None and not self._json.exists():
            return []
        earlier = found[0] if found else files.load(self._json)
        _require_alike(earlier, document, self._json)
        self._earlier = found[1] if found else entries_of(earlier)
        if earlier.settings.get("timeout") != document.settings.get("timeout"):
            self._earlier = [
                e for e in self._earlier if not (str(e.get("id")) in selected and _fell_short(e))
            ]
        self._has_entries = bool(self._earlier)
        document.sources = self._header.sources = {**earlier.sources, **document.sources}
        if self._earlier:
            cases = len({entry.get("id") for entry in self._earlier})
            messages.note(f"resuming {self._json}, which has measurements of {units.counted(cases, 'case')}")
        return self._earlier

    def keep(self, entry: Any) -> None:
        self._has_entries = True
        if self._journal is not None:
            self._journal.append(self._header, entry, self._earlier)

    @contextlib.contextmanager
    def saving(self, finish: Callable[[], Document]) -> Iterator[None]:
        """Saves what `finish` returns when the block ends, and what there is of it on an interruption."""
        try:
            yield
        except BaseException as error:
            if not self._has_entries:
                raise
            with _uninterrupted():
                document = finish()
                document.complete = False
                self.save(document)
            if isinstance(error, KeyboardInterrupt):
                raise Interrupted(document, can_resume=self._json is not None) from None
            raise
        with _uninterrupted():
            self.save(finish())

    def save(self, document: Document) -> None:
        errors = []
        for path in sorted(self._paths, key=lambda path: path != self._json):
            try:
                files.write_atomically(path, report.render(document, report.format_of(path)))
            except OSError as error:
                errors.append(f"cannot write {path}: {error.strerror}.")
        if self._journal is not None:
            # An unfinished check's journal holds its measurements, of which the file has only a summary.
            self._journal.close(remove=not errors and (document.complete or document.kind == "run"))
        if errors:
            raise NotSaved(
                " ".join([*errors, "Make room, and run the command again with --resume."]), document
            )


def _fell_short(entry: dict[str, Any]) -> bool:
    """`entry` is a result, or a check's observation with its faults by side."""
    faults = entry["faults"].values() if isinstance(entry.get("faults"), dict) else ()
    parts = [entry, entry.get("verification"), *faults]
    return any(isinstance(part, dict) and part.get("status") in ("timeout", NOT_VERIFIED) for part in parts)


def _require_alike(earlier: Document, now: Document, path: Path) -> None:
    def traits(document: Document) -> dict[str, Any]:
        free = ("timeout", *(_JUDGING if document.kind == "check" else ()))
        baseline = getattr(document, "baseline_environment", {})
        return {
            "kind": document.kind,
            "shard": document.shard,
            **{key: document.environment.get(key) for key in _SAME_ENVIRONMENT},
            **{f"the baseline's {key}": baseline.get(key) for key in _SAME_ENVIRONMENT},
            **{key: value for key, value in document.settings.items() if key not in free},
        }

    before = traits(earlier)
    changes = [
        f"{key} was {before.get(key)}, is {v}" for key, v in traits(now).items() if before.get(key) != v
    ]
    changes += digests.changes(earlier.sources, now.sources)
    if changes:
        raise UsageError(
            f"cannot resume {path}: {'; '.join(changes)}. Name another --output, or drop --resume."
        )


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """A second Ctrl-C must not cost what the first is saving."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = (
        {n: signal.signal(n, signal.SIG_IGN) for n in (signal.SIGINT, signal.SIGTERM)} if is_main else {}
    )
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
