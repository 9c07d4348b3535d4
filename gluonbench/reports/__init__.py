"""One module a format, each with `render(document) -> str`."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from gluonbench.common.errors import UsageError

if TYPE_CHECKING:
    from gluonbench.results.documents import Document

FORMATS = {
    "table": "table",
    "json": "json_file",
    "csv": "csv_file",
    "markdown": "markdown",
    "html": "html.page",
    "svg": "svg",
    "junit": "junit",
    "github-benchmark": "github_benchmark",
}
SHEETS = ("capacity", "history")  # the kinds of document that sheets/ renders
EXTENSIONS = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".html": "html",
    ".svg": "svg",
    ".xml": "junit",
}


def render(document: Document, format_name: str) -> str:
    from gluonbench.results.redaction import redacted

    document = redacted(document)
    if document.kind in SHEETS and format_name not in ("json", "svg"):
        return importlib.import_module(f"{__name__}.sheets.sheet").render(document, format_name)
    return importlib.import_module(f"{__name__}.{FORMATS[format_name]}").render(document)


def format_of(path: Path) -> str:
    if path.suffix.lower() not in EXTENSIONS:
        raise UsageError(f"cannot tell the format of {path}. End its name in one of {' '.join(EXTENSIONS)}.")
    return EXTENSIONS[path.suffix.lower()]
