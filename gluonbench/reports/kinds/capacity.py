"""The report of `capacity`."""

from __future__ import annotations

from gluonbench.common import units
from gluonbench.reports import environment
from gluonbench.reports.charts import throughput
from gluonbench.reports.kinds import shared
from gluonbench.reports.report import Charts, Code, Fact, Report, Section, Sentences, Table
from gluonbench.reports.text import export_lines, number_text
from gluonbench.results.capacity import Capacity, Configuration


def report(capacity: Capacity) -> Report:
    tried, mode = capacity.configurations, capacity.settings.get("mode")
    where = environment.summary({**capacity.environment, "threads": None})
    setting = {
        "Model": f"{capacity.name}, {shared.inputs_text(capacity.inputs)}, {mode}",
        "Where": f"{where}, with {units.counted(capacity.environment.get('cores', 1), 'usable core')}",
    }
    rows = [(f"{each.processes} x {each.threads}", _cells(capacity, each)) for each in tried]
    sections = [
        Section([Fact(name, [text], is_named_in_terminal=True) for name, text in setting.items()]),
        Section([Charts(lambda: throughput.charts(capacity))]),
        Section([Table.of("Processes x threads", rows, words=["Limit"])]),
    ]
    tone = "bad" if capacity.complete else "doubtful"
    if capacity.best:
        tone, flags = "good", "static_alloc=True, static_shape=True" if mode == "static" else ""
        heading = f"Call net.hybridize({flags}), and start each process with:"
        sections.append(Section([Code("sh", export_lines(capacity.variables))], heading, True))
    notes = [
        "A latency is that of one batch, without the time that a request waits in a queue.",
        "Only a confirmed row has enough calls for its high percentiles.",
        *(
            ["GPU memory is all that was taken on the card, by any program."]
            if capacity.is_gpu_memory
            else []
        ),
        *(f"It could not run with {each.title}: {each.reason}" for each in tried if each.reason),
    ]
    headline = _headline(capacity) + ("; the weights are random" if capacity.has_random_weights else "")
    return shared.assembled(capacity, (tone, headline), [*sections, Section([Sentences(notes)])])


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


def _cells(capacity: Capacity, each: Configuration) -> dict[str, str]:
    return {
        "Batch": str(each.batch),
        "Samples/s": number_text(each.samples_per_s) if each.samples_per_s else "-",
        **{name: units.seconds(seconds) for name, seconds in each.latency_s.items()},
        "Calls": str(each.calls or ""),
        "GPU memory" if capacity.is_gpu_memory else "Memory": units.memory(each.memory_bytes)
        if each.memory_bytes
        else "",
        "Limit": _limit(capacity, each),
    }


def _limit(capacity: Capacity, each: Configuration) -> str:
    if each == capacity.best:
        return "best, confirmed"
    if not (capacity.limits_s and each.calls):
        return ""
    if not each.keeps_limit:
        return "missed"
    return "confirmed" if each.was_repeated else "seems kept"
