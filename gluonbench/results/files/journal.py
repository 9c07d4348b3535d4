"""The journal, to which each result is appended as one line, so that a kill loses nothing."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import IO, Any

from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.results.documents import Document, as_data
from gluonbench.results.files import migrations, storage
from gluonbench.results.files.decoding import record_from
from gluonbench.results.observation import Observation
from gluonbench.results.redaction import redacted
from gluonbench.results.result import Result

Entry = Result | Observation


class Journal:
    """The first line is the document without its results. Nothing is touched before the first entry."""

    def __init__(self, output: Path) -> None:
        self.path = output.with_name(f"{output.name}.journal")
        self._file: IO[str] | None = None
        self._failed = False
        self._resumed = False

    def read(self) -> tuple[Document, list[Entry]] | None:
        if not self.path.exists():
            return None
        # What follows the last line break was cut off while it was being written.
        lines = self.path.read_bytes().split(b"\n")[:-1]
        try:
            records = [json.loads(line) for line in lines]
        except ValueError:
            records = []
        if not records or not all(isinstance(record, dict) for record in records):
            raise UsageError(f"{self.path} is damaged. Delete it to start again.")
        self._resumed = True
        header = storage.document_from(records[0], str(self.path))
        kind = Observation if header.kind == "check" else Result
        entries: list[Any] = [record_from(kind, record, str(self.path)) for record in records[1:]]
        for entry, record in zip(entries, records[1:]) if kind is Result else ():
            migrations.migrate_result(entry, record)
        return header, entries

    def append(self, document: Document, entry: Entry, earlier: list[Entry]) -> None:
        """Appends an entry. The first call also writes `earlier`, the entries taken over by a resume."""
        if self._failed:
            return
        try:
            self._file = self._file or self._begin(document, earlier)
            self._file.write(_line(entry))
            self._file.flush()
        except OSError as error:
            self._failed = True
            messages.warn(f"cannot write {self.path}: {error.strerror}. Results are now kept in memory only.")

    def _begin(self, document: Document, earlier: list[Entry]) -> IO[str]:
        if self.path.exists() and not self._resumed:
            aside = storage.move_aside(self.path)
            messages.warn(
                f"an unfinished run's journal was moved to {aside}; --resume would have continued it"
            )
        storage.write_atomically(
            self.path, "".join(map(_line, [dataclasses.replace(document, complete=False), *earlier]))
        )
        return self.path.open("a", encoding="utf-8")

    def close(self, remove: bool) -> None:
        with contextlib.suppress(OSError):
            if self._file is not None:
                self._file.close()
            if remove and (self._file is not None or self._resumed):
                self.path.unlink(missing_ok=True)


def _line(record: Any) -> str:
    return json.dumps(as_data(redacted(record))) + "\n"
