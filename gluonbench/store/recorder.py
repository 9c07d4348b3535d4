"""Sees that what was measured reaches the user's files, however the command ends, and takes it up again."""

from __future__ import annotations

import contextlib
import copy
import signal
import threading
from collections.abc import Callable, Container, Iterator
from typing import Any

from gluonbench.common import messages, units
from gluonbench.common.errors import UsageError
from gluonbench.results.documents import Check, Document
from gluonbench.results.model import results_of
from gluonbench.store import files, likeness
from gluonbench.store.journal import Entry, Journal
from gluonbench.store.outputs import Outputs


class Interrupted(KeyboardInterrupt):
    """Carries what was finished by then."""

    def __init__(self, document: Document, can_resume: bool) -> None:
        super().__init__()
        self.document, self.can_resume = document, can_resume


class Recorder:
    def __init__(self, outputs: Outputs, resume: bool = False) -> None:
        if resume and outputs.json is None:
            raise UsageError("--resume goes on with a result file. Name it with --output FILE.json.")
        self._outputs, self._resume = outputs, resume
        first = outputs.json or next(iter(outputs.formats), None)
        self._journal = Journal(first) if first else None
        self._header = Document()
        self._has_entries = False
        self._taken_over: list[Any] = []
        self.earlier: Any = None  # the document that is resumed

    def begin(self, document: Document, wanted: Container[str] = ()) -> list[Any]:
        """Returns the entries to go on from.

        Under another timeout, it leaves out those of the `wanted` ids that more time might mend.
        """
        if self._resume:
            self._take_over(document, wanted)
        self._header = copy.deepcopy(document)
        self._header.complete = False
        return self._taken_over

    def _take_over(self, document: Document, wanted: Container[str]) -> None:
        path = self._outputs.json
        assert path is not None and self._journal is not None
        found = self._journal.read()
        if found is None and not path.exists():
            return
        self.earlier = earlier = found[0] if found else files.load(path)
        objections = likeness.objections("resume", earlier, document)
        if earlier.shard != document.shard:
            objections.refusals.append("it is of another --shard")
        if objections.refusals:
            raise self.refusal("; ".join(objections.refusals))
        entries = found[1] if found else _entries_of(earlier)
        if earlier.settings.get("timeout") != document.settings.get("timeout"):
            entries = [entry for entry in entries if not (entry.id in wanted and entry.fell_short)]
        if not entries:
            return
        self._taken_over, self._has_entries = entries, True
        measured = {entry.id for entry in entries}
        # Those that are no longer selected stay in the file, and must still be known by their work.
        document.work = {**{k: v for k, v in earlier.work.items() if k in measured}, **document.work}
        dropped = {k: v for k, v in earlier.expectations.items() if k in measured and k not in wanted}
        document.expectations = {**dropped, **document.expectations}
        document.sources = {**earlier.sources, **document.sources}
        document.timing = sorted({*earlier.timing, *document.timing})
        messages.note(f"resuming {path}, which has measurements of {units.counted(len(measured), 'case')}")
        for text in objections.warnings:
            document.warnings.append(f"this file mixes earlier and later measurements, and {text}")
            messages.warn(document.warnings[-1])

    def refusal(self, cause: str) -> UsageError:
        return UsageError(
            f"cannot resume {self._outputs.json}: {cause}. Name another --output, or drop --resume."
        )

    def keep(self, entry: Entry) -> None:
        self._has_entries = True
        if self._journal is not None:
            self._journal.append(self._header, entry, self._taken_over)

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
                self._save(document)
            if isinstance(error, KeyboardInterrupt):
                raise Interrupted(document, can_resume=self._outputs.json is not None) from None
            raise
        with _uninterrupted():
            self._save(finish())

    def _save(self, document: Document) -> None:
        is_saved = False
        try:
            self._outputs.save(document)
            is_saved = True
        finally:
            if self._journal is not None:
                self._journal.close(remove=is_saved)


def _entries_of(document: Document) -> list[Entry]:
    return [*document.observations] if isinstance(document, Check) else [*results_of(document)]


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
