"""What the functions return: a result file's data, which can also show itself."""

from __future__ import annotations

import os
from typing import Any

from gluonbench import reports
from gluonbench.commands.keywords import outputs_of
from gluonbench.results import capacity, documents, history, model


class _Shown(documents.Document):
    def to_rows(self) -> list[dict[str, Any]]:
        """One flat dictionary for each case and phase, ready for pandas.DataFrame."""
        from gluonbench.reports import rows
        from gluonbench.reports.sheets import sheet

        return list(sheet.of(self).records) if self.kind in reports.SHEETS else rows.of(self)

    def assert_passed(self) -> None:
        """For a test: fails, with the table, on a finding, without a verdict, or if it is unfinished."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if self.exit_status or not self.complete:
            from gluonbench.reports import overview

            if self.kind in reports.SHEETS:  # whose table begins with its outcome
                raise AssertionError(repr(self))
            raise AssertionError(f"{overview.outcome(self)[1]}\n\n{self!r}")

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Writes it as --output does. A name that ends in .svg gets the charts."""
        outputs_of({"output": paths}).save(self)

    def _repr_html_(self) -> str:
        from gluonbench.reports import notebook

        return str(notebook.render(self))

    def __repr__(self) -> str:
        return reports.render(self, "table").rstrip("\n")


class Run(_Shown, documents.Run):
    pass


class Check(_Shown, documents.Check):
    pass


class Capacity(_Shown, capacity.Capacity):
    pass


class Model(_Shown, model.Model):
    pass


class History(_Shown, history.History):
    pass


_BY_KIND = {each.kind: each for each in (Run, Check, Capacity, Model, History)}


def shown(document: documents.Document) -> Any:
    """Returns the document as the subclass of its kind that can show and save itself."""
    return _BY_KIND[document.kind](**vars(document))
