"""The report of `capacity`."""

from __future__ import annotations

import shlex
from typing import Any

from gluonbench.common import units
from gluonbench.reports import environment, overview
from gluonbench.reports.columns import Row
from gluonbench.reports.sheets.sheet import Sheet, Table
from gluonbench.reports.text import number_text
from gluonbench.results.capacity import Capacity, Configuration


def sheet(capacity: Capacity) -> Sheet:
    best, tried = capacity.best, capacity.configurations
    where = environment.summary({**capacity.environment, "threads": None})
    setting = [
        (
            "Model",
            f"{capacity.name}, {overview.inputs_text(capacity.inputs)}, {capacity.settings.get('mode')}",
        ),
        ("Where", f"{where}, with {units.counted(capacity.environment.get('cores', 1), 'usable core')}"),
    ]
    tables = [Table("", [_row(capacity, each) for each in tried], left=("Limit",))]
    if best:
        flags = "static_alloc=True, static_shape=True" * (capacity.settings.get("mode") == "static")
        exports = [f"export {shlex.quote(f'{name}={value}')}" for name, value in capacity.variables.items()]
        tables.append(
            Table(f"Call net.hybridize({flags}), and start each process with:", [], commands=exports)
        )
    notes = [
        "A latency is that of one batch, without the time that a request waits in a queue.",
        "Only a confirmed row has enough calls for its high percentiles.",
        *dict.fromkeys(f"Batch {each.batch} could not run: {each.reason}" for each in tried if each.reason),
    ]
    return Sheet(
        f"gluonbench capacity {capacity.name}",
        "good" if best else "bad" if capacity.complete else "doubtful",
        _headline(capacity) + ("; the weights are random" if capacity.has_random_weights else ""),
        setting,
        tables,
        notes,
        [_record(capacity, each) for each in tried],
        [(f"{capacity.name} time a sample", "ms", 1e3 / best.samples_per_s)]
        if best and best.samples_per_s
        else [],
        lambda: _charts(capacity),
    )


def _headline(capacity: Capacity) -> str:
    best, limits = capacity.best, capacity.limits_s
    if best:
        latency = ", ".join(f"{name} {units.seconds(best.latency_s[name])}" for name in limits or ["p50"])
        return (
            f"Best: {number_text(best.samples_per_s or 0)} samples a second at {latency}, with {best.title}"
        )
    measured = [each for each in capacity.configurations if each.samples_per_s]
    if not capacity.complete or not measured:
        return "Unfinished: nothing is confirmed yet" if not capacity.complete else "The model could not run"
    name = next(iter(limits), "p50")
    nearest = min(measured, key=lambda each: each.latency_s[name])
    wanted = ", ".join(f"{name} {units.seconds(most)}" for name, most in limits.items())
    return (
        f"No configuration keeps the limit of {wanted}. The nearest is {nearest.title}, "
        f"at {name} {units.seconds(nearest.latency_s[name])}"
    )


def _row(capacity: Capacity, each: Configuration) -> Row:
    state = ("confirmed" if each.was_repeated else "seems kept") if each.keeps_limit else "missed"
    return {
        "Processes x threads": f"{each.processes} x {each.threads}",
        "Batch": str(each.batch),
        "Samples/s": number_text(each.samples_per_s) if each.samples_per_s else "-",
        **{name: units.seconds(seconds) for name, seconds in each.latency_s.items()},
        "Calls": str(each.calls or ""),
        "Memory": units.memory(each.memory_bytes) if each.memory_bytes else "",
        "Limit": "best, confirmed"
        if each == capacity.best
        else state
        if capacity.limits_s and each.calls
        else "",
    }


def _record(capacity: Capacity, each: Configuration) -> dict[str, Any]:
    latencies = {f"{name}_s": each.latency_s.get(name) for name in ("p50", "p99", *capacity.limits_s)}
    own = {key: value for key, value in vars(each).items() if key != "latency_s"}
    return {**own, **latencies, "best": each == capacity.best}


def _charts(capacity: Capacity) -> list[Any]:
    from gluonbench.reports.html import throughput

    return throughput.charts(capacity)
