"""The exit status of `check --bisect` and `compare --bisect`, as git bisect reads it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gluonbench.results.documents import Check

CANNOT_BE_TESTED = 125


def bisect_status(check: Check) -> int:
    """A commit is good only where that was shown, and bad only for a finding, --strict or not."""
    status = {"passed": 0, "failed": 1}.get(check.outcome, CANNOT_BE_TESTED)
    return CANNOT_BE_TESTED if check.exit_status == 2 else status
