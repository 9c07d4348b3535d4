"""Saves what was measured, however the command ends, and takes it up again for --resume."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from gluonbench.common import messages, units
from gluonbench.common.errors import UsageError
from gluonbench.options.settings import DEFAULT_MAX_TIME_S
from gluonbench.results.documents import UNRECORDED, Check, Document
from gluonbench.results.files import compatibility, storage
from gluonbench.results.files.journal import Entry, Journal
from gluonbench.results.files.outputs import Outputs
from gluonbench.results.model import results_of
from gluonbench.results.result import Result

_CONTINUED_TIMINGS = {2, 3}  # these agree on a quiet machine


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. It carries what was finished by then."""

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
        self._document = Document()
        self._has_entries = False
        self._taken_over: list[Any] = []
        self._continues_file = False  # an unfinished one, of which this document holds everything
        self.earlier: Any = None  # the document that is resumed

    def begin(self, document: Document) -> list[Any]:
        """Starts to record `document`, and returns the entries that --resume goes on from."""
        self._document = document
        if self._resume:
            self._take_over(document)
        return self._taken_over

    def _take_over(self, document: Document) -> None:
        path = self._outputs.json
        assert path is not None and self._journal is not None
        found = self._journal.read()
        if found is None and not path.exists():
            return
        self.earlier = earlier = found[0] if found else storage.load(path)
        self._continues_file = found is None and not earlier.complete
        if not set(earlier.timing) <= _CONTINUED_TIMINGS:
            raise UsageError(
                f"cannot resume {path}: {compatibility.timing_change(earlier, document)}. Name another "
                "--output to measure it again, or finish it with the release that began it."
            )
        refusals = compatibility.objections("resume", earlier, document).refusals
        if earlier.shard != document.shard:
            refusals.append("it is of another --shard")
        if refusals:
            raise self.refusal("; ".join(refusals))
        entries = found[1] if found else _entries_of(earlier)
        entries = [
            e for e in entries if e.id not in document.work or not _deserves_retry(e, earlier, document)
        ]
        if not entries:
            return
        self._taken_over, self._has_entries = entries, True
        document.timing = sorted({*earlier.timing, *document.timing})
        # Those that are no longer selected stay in the file, and must still be known by their work.
        for key in [entry.id for entry in entries if entry.id not in document.work]:
            document.work[key] = earlier.work.get(key, UNRECORDED)
            if key in earlier.expectations:
                document.expectations[key] = earlier.expectations[key]
        document.label = document.label or earlier.label
        document.sources = {**earlier.sources, **document.sources}
        if modules := earlier.environment.get("modules"):
            document.environment["modules"] = {**modules, **document.environment.get("modules", {})}
        cases = units.counted(len({entry.id for entry in entries}), "case")
        messages.note(f"resuming {path}, which has measurements of {cases}")

    def refusal(self, cause: str) -> UsageError:
        return UsageError(
            f"cannot resume {self._outputs.json}: {cause}. Name another --output, or drop --resume."
        )

    def keep(self, entry: Entry) -> None:
        self._has_entries = True
        if self._journal is not None:
            self._journal.append(self._document, entry, self._taken_over)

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
                self._save(document, is_cut_off=True)
            if isinstance(error, KeyboardInterrupt):
                raise Interrupted(document, can_resume=self._outputs.json is not None) from None
            raise
        with _uninterrupted():
            self._save(finish())

    @contextlib.contextmanager
    def amending(self, can_resume: bool = True) -> Iterator[None]:
        """Saves the document however the block ends. That is for changes that bypass the journal."""
        is_cut_off = True
        try:
            yield
            is_cut_off = False
        except KeyboardInterrupt:
            raise Interrupted(self._document, can_resume and self._outputs.json is not None) from None
        except Exception as error:
            error.document = self._document  # type: ignore[attr-defined]
            raise
        finally:
            with _uninterrupted():
                self._save(self._document, is_cut_off and not self._document.complete)

    def _save(self, document: Document, is_cut_off: bool = False) -> None:
        """Writes the files. What was cut off replaces no earlier file, and stays in the journal."""
        spared = self._outputs.existing() if is_cut_off and not self._continues_file else []
        is_saved = False
        try:
            self._outputs.save(document, spared)
            is_saved = self._outputs.json not in spared
        finally:
            if self._journal is not None:
                self._journal.close(remove=is_saved)
        for path in spared:
            messages.note(f"{path} is left as it was, since this measurement is unfinished")


def _deserves_retry(entry: Entry, earlier: Document, now: Document) -> bool:
    """Whether an entry ran into a limit of time that the user has since changed."""
    changed = {key for key in ("timeout", "max_time") if earlier.settings.get(key) != now.settings.get(key)}
    was_cut_short = isinstance(entry, Result) and entry.cut_short and now.kind == "run"
    has_longer = "max_time" in changed and _max_time_s(now) > _max_time_s(earlier)
    return (entry.fell_short and "timeout" in changed) or (was_cut_short and has_longer)


def _max_time_s(document: Document) -> float:
    return document.settings.get("max_time") or DEFAULT_MAX_TIME_S


def _entries_of(document: Document) -> list[Entry]:
    return [*document.observations] if isinstance(document, Check) else [*results_of(document)]


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignores signals for the block, so that a second Ctrl-C does not cost what the first is saving."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = (
        {n: signal.signal(n, signal.SIG_IGN) for n in (signal.SIGINT, signal.SIGTERM)} if is_main else {}
    )
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
