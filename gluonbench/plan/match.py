"""What the two sides of a check are to run."""

from __future__ import annotations

from dataclasses import dataclass

from gluonbench.plan.case import Case


@dataclass(frozen=True)
class Match:
    """A case as it was selected, and as each side runs it."""

    case: Case
    baseline: Case
    candidate: Case

    @property
    def differing_parameters(self) -> list[str]:
        ours, theirs = self.baseline.all_parameters, self.candidate.all_parameters
        return [key for key in ours if key in theirs and ours[key] != theirs[key]]

    @property
    def is_same_work(self) -> bool:
        same_class = self.baseline.description == self.candidate.description
        return same_class and set(self.differing_parameters) <= {"dtype"}
