"""A file's text, in whichever encoding an editor or a spreadsheet saved it."""

from __future__ import annotations

import re
from pathlib import Path

import charset_normalizer

from gluonbench.cases.limits import MOST_BYTES
from gluonbench.common.errors import UsageError

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise UsageError(f"{path} is over the limit of {MOST_BYTES >> 20} MiB. Split it, or use a matrix.")
    if data.startswith(_WORKBOOKS):
        raise UsageError(f"{path} is a workbook or an archive. Save the sheet as CSV.")
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=99, preemptive_behaviour=False
    )
    text = str(max(readings, key=_likelihood, default="\0")).lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise UsageError(f"{path} is not a text file. A suite is YAML, JSON or CSV.")
    if not text.strip():
        raise UsageError(f"{path} is empty.")
    return re.sub(r"\r\r?\n|\r", "\n", text)


def _likelihood(reading: charset_normalizer.CharsetMatch) -> tuple[bool, bool, bool]:
    """The library ranks by words, of which a table has too few: it takes a UTF-8 `€5` for Windows-1252."""
    return "\0" not in str(reading), "\n" in str(reading), "utf_8" in reading.could_be_from_charset
