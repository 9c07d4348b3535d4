"""The exit statuses that `check` and `compare` share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gluonbench.cli import printing

if TYPE_CHECKING:
    from gluonbench.results.documents import Check

_CANNOT_BE_TESTED = 125


def show(check: Check, format_name: str, bisect: bool) -> int:
    status = printing.show(check, format_name)
    return bisect_status(check) if bisect else status


def bisect_status(check: Check) -> int:
    """A commit is good only where that was shown, and bad only for a finding, --strict or not."""
    status = {"passed": 0, "failed": 1}.get(check.outcome, _CANNOT_BE_TESTED)
    return _CANNOT_BE_TESTED if check.exit_status == 2 else status
