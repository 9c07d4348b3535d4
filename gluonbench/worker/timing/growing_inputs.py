"""Calls a built-in case on a new shape each time, as a server's batches or sentences would."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.workload import Workload


class GrowingInputs:
    """Lengthens the first axis by one for each call. Rows are repeated, so they stay in their domain.

    All inputs that are as long as the first one grow with it. If the case refuses that, the first grows
    alone, since the others may be weights.
    """

    def __init__(self, work: Workload) -> None:
        self._work = work
        dense = {name: a for name, a in work.arrays.items() if a.ndim and a.stype == "default"}
        self._length = next((array.shape[0] for array in dense.values()), 0)
        alike = [array for array in dense.values() if array.shape[0] == self._length]
        self._choices = [alike, alike[:1]][: len(alike)] if self._length else []

    def call(self) -> bool:
        """Makes a forward pass on the next shape. Returns False if the case takes no other shape."""
        self._length += 1
        while self._choices:
            try:
                self._forward({id(array): self._lengthened(array) for array in self._choices[0]})
                return True
            except Exception as error:
                failures.drain()
                if failures.damages_worker(error):
                    raise
                del self._choices[0]
        return False

    def _lengthened(self, array: Any) -> Any:
        values = np.resize(compat.to_host(array), (self._length, *array.shape[1:]))
        made = mx.nd.array(values, self._work.ctx, array.dtype)
        return made.as_np_ndarray() if isinstance(array, mx.np.ndarray) else made

    def _forward(self, longer: dict[int, Any]) -> None:
        work, benchmark = self._work, self._work.benchmark
        usual = members.arguments(benchmark)
        vars(benchmark).update(members.map_arrays(usual, lambda array: longer.get(id(array), array)))
        try:
            with compat.default_context(work.ctx):
                outputs = work.hooks.forward_call(benchmark)()  # noqa: F841 (held until it is computed)
                work.wait()
        finally:
            vars(benchmark).update(usual)
