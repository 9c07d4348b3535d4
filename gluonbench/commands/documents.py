"""What the public functions return: a result file's data, which can also show and save itself."""

from __future__ import annotations

import os
from typing import Any

from gluonbench import reports
from gluonbench.commands.keywords import outputs_of
from gluonbench.reports.kinds import report_of
from gluonbench.results import capacity, documents, history, model, script_profile
from gluonbench.results.redaction import redacted


class _Shown(documents.Document):
    def to_rows(self) -> list[dict[str, Any]]:
        """Returns the rows of the CSV report as dictionaries, ready for pandas.DataFrame."""
        from gluonbench.reports.formats import flat_rows

        return flat_rows.of(self)

    def assert_passed(self) -> None:
        """Fails a test, with the table, if the command would not exit with 0 or did not finish."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if self.exit_status or not self.complete:
            report = report_of(redacted(self))
            raise AssertionError(repr(self) if report.is_verdict else f"{report.headline}\n\n{self!r}")

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Writes each file in the format that its extension names, as --output does."""
        outputs_of({"output": paths}).save(self)

    def _repr_html_(self) -> str:
        from gluonbench.reports.formats import html

        return html.for_notebook(report_of(redacted(self)))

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


class ScriptProfile(_Shown, script_profile.ScriptProfile):
    pass


_BY_KIND = {each.kind: each for each in (Run, Check, Capacity, Model, History, ScriptProfile)}


def shown(document: documents.Document) -> Any:
    """Returns the document as the subclass of its kind that can show and save itself."""
    return _BY_KIND[document.kind](**vars(document))
