"""Tells when what earlier cases left in a worker has slowed this one down.

MXNet's workspace never shrinks. Once it has filled glibc's first heap, a later case's output gets a
heap of its own that is mapped and unmapped on every call: BatchNorm then takes 5 ms, not 1.
"""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.results.samples import Batch, Prepared


class Leftovers:
    def __init__(self) -> None:
        self._churned: set[str] = set()
        self._churn_anyway: set[str] = set()

    def have_slowed(self, case_id: str) -> bool:
        return case_id in self._churned and case_id not in self._churn_anyway

    def may_have_slowed(self, case_id: str, prepared: Prepared, batches: Sequence[Batch]) -> bool:
        """If so, the case is to be measured again in a fresh worker. There, page faults are its own."""
        if not batches or not all(batch.is_churning for batch in batches):
            return False
        self._churned.add(case_id)
        if prepared.is_first:
            self._churn_anyway.add(case_id)
        return case_id not in self._churn_anyway
