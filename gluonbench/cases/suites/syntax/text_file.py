"""Reads a text file in whichever encoding an editor or a spreadsheet saved it."""

from __future__ import annotations

import json
import re
from pathlib import Path

from bs4 import UnicodeDammit

from gluonbench.cases.limits import MOST_BYTES
from gluonbench.common.errors import UsageError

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
    # Guessing from the words misreads a table, which has too few. To them a UTF-8 € is cp1252.
    text = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise UsageError(f"{path} is not a text file. A suite is YAML, JSON or CSV.")
    text = text.strip("\ufeff\x1a")  # a second byte-order mark, or the end-of-file mark of DOS
    if not text.strip():
        raise UsageError(f"{path} is empty.")
    return re.sub(r"\r\r?\n|\r", "\n", text)
