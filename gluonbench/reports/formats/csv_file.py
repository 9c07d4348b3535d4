"""The flat rows as CSV, for spreadsheets and data frames."""

from __future__ import annotations

import csv
import io
import re
from typing import Any

from gluonbench.common.text import printable
from gluonbench.reports.formats import flat_rows
from gluonbench.results.documents import Document

# What starts a formula, full-width forms included: at the start of a cell, or where a spreadsheet
# set to semicolons would see one start.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def render(document: Document) -> str:
    rows, text = flat_rows.of(document), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, rows[0] if rows else flat_rows.columns(document)))
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value
