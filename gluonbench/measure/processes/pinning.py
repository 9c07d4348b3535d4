"""Decides whether a case may be pinned to one core, which makes its times steadier."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from gluonbench.results.samples import Batch
from gluonbench.worker.runtimes.installation import Installation

_MOST_CORES_BUSY = 1.5  # Python and MXNet's engine overlap a little even with one thread
_THREAD_COUNTS = re.compile(r"\w+_(NUM_|MAX_|N)THREADS")


def fits_one_core(facts: Installation, ctx: str, batches: Sequence[Batch]) -> bool:
    """Returns whether a case runs on the CPU with one thread, on a system that can pin a process.

    `batches` ran unpinned. Their processor time shows whether the benchmark starts threads of its own.
    """
    if not hasattr(os, "sched_setaffinity") or not ctx.startswith("cpu"):
        return False
    has_threads = (facts.threads or 1) > 1 or _asks_for_threads(facts.variables)
    return not has_threads and all(batch.cpu_s <= _MOST_CORES_BUSY * batch.own_s for batch in batches)


def _asks_for_threads(variables: Mapping[str, str]) -> bool:
    return any(_THREAD_COUNTS.fullmatch(name) and value.strip() != "1" for name, value in variables.items())
