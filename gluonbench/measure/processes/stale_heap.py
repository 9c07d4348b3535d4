"""Notices when the heap that earlier cases left in a worker has slowed a case down.

MXNet's workspace never shrinks. Once it has filled glibc's first heap, a later case's output gets a
heap of its own that is mapped and unmapped on every call: BatchNorm then takes 5 ms, not 1.
"""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.results.samples import Batch, Prepared


class StaleHeapDetector:
    """Remembers which cases page-faulted in every call, and which of them do so even in a fresh worker."""

    def __init__(self) -> None:
        self._faulted: set[str] = set()
        self._faulted_when_fresh: set[str] = set()

    def needs_fresh_worker(self, case_id: str, prepared: Prepared, batches: Sequence[Batch]) -> bool:
        """Records a case's batches, and returns whether they must be measured again in a fresh worker.

        Page faults in a fresh worker are the case's own, and belong to its time.
        """
        if not batches or not all(batch.is_churning for batch in batches):
            return False
        self._faulted.add(case_id)
        if prepared.is_first:
            self._faulted_when_fresh.add(case_id)
        return self.has_slowed(case_id)

    def has_slowed(self, case_id: str) -> bool:
        return case_id in self._faulted and case_id not in self._faulted_when_fresh
