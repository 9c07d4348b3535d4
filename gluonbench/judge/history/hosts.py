"""Pools the series of similar hosts that take turns, and removes the offsets between them."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from gluonbench.judge.history.common_noise import nanmedian
from gluonbench.judge.history.nights import Measured
from gluonbench.judge.stats.changes import LEAST_NIGHTS, Logs

_LEAST_TURNS = 3  # so that a median outvotes one change of host that coincides with a step


def pool(nights: Sequence[Measured]) -> None:
    """Removes the host from each night's setup, unless that host made runs for a long stretch by itself."""
    alike = defaultdict(list)
    for night in nights:
        alike[repr({**night.setup, "host": None})].append(night)
    for group in alike.values():
        served = Counter(night.host for night in group)
        turns = Counter(host for host, _ in itertools.groupby(night.host for night in group))
        for night in group:
            is_steady = served[night.host] >= 2 * LEAST_NIGHTS and turns[night.host] < _LEAST_TURNS
            if night.setup["kind"] == "check" or not is_steady:  # a ratio holds on any similar host
                night.setup["host"] = None


def without_offsets(table: Logs, hosts: Sequence[str | None]) -> Logs:
    """Returns a table of logarithms, with a column for each night, less each host's offset in each series.

    The offsets are fitted by least squares to the median jumps from one host to the next.
    """
    handovers = defaultdict(list)
    for place, pair in enumerate(itertools.pairwise(hosts)):
        if pair[0] != pair[1]:
            handovers[pair].append(place)
    usual = {pair: places for pair, places in handovers.items() if len(places) >= _LEAST_TURNS}
    if not usual:
        return table
    names, jumps = list(dict.fromkeys(hosts)), np.diff(table)
    design = [[(name == after) - (name == before) for name in names] for before, after in usual]
    medians = np.nan_to_num([nanmedian(jumps[:, places], 1) for places in usual.values()])
    offsets = np.linalg.lstsq(np.array(design, float), medians, rcond=None)[0]
    return np.asarray(table - offsets[[names.index(host) for host in hosts]].T)
