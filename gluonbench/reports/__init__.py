"""Shows a document: kinds/ turns it into a Report, and formats/ writes that out.

Importing this module loads neither, since every command's --help needs the names of the formats.
"""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from gluonbench.common.errors import UsageError

if TYPE_CHECKING:
    from gluonbench.results.documents import Document

FORMATS = {  # with their modules
    "table": "terminal",
    "json": "json_file",
    "csv": "csv_file",
    "markdown": "markdown",
    "html": "html",
    "svg": "svg",
    "junit": "junit",
    "github-benchmark": "github_benchmark",
}
EXTENSIONS = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".html": "html",
    ".svg": "svg",
    ".xml": "junit",
}
_FOR_PEOPLE = ("table", "markdown", "html", "svg")


def render(document: Document, format_name: str) -> str:
    """Returns the document in one of FORMATS, without secrets and the name of the home folder."""
    from gluonbench.reports.kinds import report_of
    from gluonbench.results.redaction import redacted

    document = redacted(document)
    module = importlib.import_module(f"{__name__}.formats.{FORMATS[format_name]}")
    return module.render(report_of(document) if format_name in _FOR_PEOPLE else document)


def format_of(path: Path) -> str:
    if path.suffix.lower() not in EXTENSIONS:
        raise UsageError(f"cannot tell the format of {path}. End its name in one of {' '.join(EXTENSIONS)}.")
    return EXTENSIONS[path.suffix.lower()]
