"""For spreadsheets and data frames."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gluonbench.common.text import printable
from gluonbench.reports import rows
from gluonbench.results.documents import Document

# What starts a formula, full-width forms included: at the start of a cell, or where a spreadsheet
# set to semicolons would see one start.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def render(document: Document) -> str:
    return of_rows(rows.of(document), rows.columns(document))


def of_rows(found: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    """`columns` are for a file without rows."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, found[0] if found else columns))
    writer.writerows(map(_cell, row.values()) for row in found)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value
