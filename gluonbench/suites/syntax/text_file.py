"""A file's text, in whichever encoding an editor or a spreadsheet saved it.

The encoding follows from rules, not statistics. A table holds too few words for a guess: charset-normalizer
takes valid UTF-8 with a typographic minus sign for Windows-1252.
"""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from gluonbench.common.errors import UsageError
from gluonbench.suites.syntax.limits import MOST_BYTES

# UTF-32 first, since its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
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
    text = _decoded(data, path).lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise UsageError(f"{path} is not a text file. A suite is YAML, JSON or CSV.")
    if not text.strip():
        raise UsageError(f"{path} is empty.")
    return re.sub(r"\r\r?\n|\r", "\n", text)


def _decoded(data: bytes, path: Path) -> str:
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    if encoding is None and data[:2].count(0) == 1:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise UsageError(f"{path} is damaged at byte {error.start}: it is not {encoding}.") from None
    return data.decode("cp1252", errors="replace")  # what Excel writes in Western locales
