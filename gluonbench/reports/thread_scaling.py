"""What more threads gain, where a run has the same work with several counts of them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from gluonbench.results.result import Result


class Gain(NamedTuple):
    speedup: float  # over the fewest threads
    efficiency: float  # the share of what the added threads could give


Gains = dict[tuple[str, str], Gain]  # by id and phase


def gains(results: Sequence[Result]) -> Gains:
    alike = defaultdict(list)
    for each in (each for each in results if each.threads and each.phases):
        own = {name: value for name, value in each.env.items() if not name.endswith("_NUM_THREADS")}
        alike[json.dumps([each.benchmark, each.parameters, each.mode, own], sort_keys=True)].append(each)
    found = {}
    for group in (group for group in alike.values() if len({each.threads for each in group}) > 1):
        first = min(group, key=lambda each: each.threads or 1)
        for each in group:
            for name in (name for name in each.phases if name in first.phases):
                speedup = first.phases[name].median_s / each.phases[name].median_s
                found[each.id, name] = Gain(speedup, speedup * (first.threads or 1) / (each.threads or 1))
    return found
