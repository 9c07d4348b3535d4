"""Turns a document into its Report. Each kind has a module of its name, with `report(document)`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gluonbench.reports.report import Report
    from gluonbench.results.documents import Document


def report_of(document: Document) -> Report:
    return importlib.import_module(f"{__name__}.{document.kind}").report(document)
