"""The terminal's format."""

from __future__ import annotations

import importlib

from gluonbench.reports import overview
from gluonbench.reports.text import wrapped
from gluonbench.results.documents import Document


def render(document: Document) -> str:
    sections = importlib.import_module(f"gluonbench.reports.{document.kind}_table").sections(document)
    sections.append("\n".join(wrapped(f"Warning: {warning}") for warning in overview.warnings(document)))
    return "\n\n".join(section for section in sections if section) + "\n"
