"""What every format says about a document: its outcome, its counts, and its cases in order of interest."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

from gluonbench.common import units
from gluonbench.common.text import value_text
from gluonbench.reports import check_text, environment
from gluonbench.reports.text import command_text, labels, number_text, shortened
from gluonbench.results.comparison import (
    CLEARED,
    FINDING,
    FIRST_CALL,
    OPEN,
    VERDICTS,
    Comparison,
    PhaseComparison,
    Tail,
)
from gluonbench.results.documents import Check, Document, Run
from gluonbench.results.model import Model, Tuning, results_of, seconds_in_layers, seconds_in_model
from gluonbench.results.result import FAULTS, NOT_VERIFIED, PHASES, STATUSES, WRONG_VALUES, Result

EXPECTED_FAILURE = "expected failure"
WHOLE_MODEL = "whole model"
_ORDER = (
    *VERDICTS[:-1],
    check_text.NOT_SLOWER,
    VERDICTS[-1],
    *FAULTS,
    WRONG_VALUES,
    NOT_VERIFIED,
    *STATUSES,
    EXPECTED_FAILURE,
)
_INPUTS_NAMED = 4
_ERROR_WORTH_SHOWING = 1e-3  # float32 stays far below this; int8 and float16 do not


def named_results(document: Document) -> list[tuple[str, Result]]:
    """A run's results with their labels, or a model's: the whole, then the layers by total time."""
    if isinstance(document, Run):
        return list(zip(labels(document.results), document.results))
    assert isinstance(document, Model)
    layers = sorted(
        zip(labels(document.results), document.results), key=lambda pair: -seconds_in_model(pair[1])
    )
    return [*([(WHOLE_MODEL, document.whole)] if document.whole else []), *layers]


def by_interest(document: Document) -> list[tuple[str, Result]]:
    """As named_results, but findings come first, and cases without a time last."""
    return sorted(named_results(document), key=lambda pair: (not pair[1].is_finding, not pair[1].phases))


def ranked(check: Check) -> list[tuple[str, Comparison]]:
    """With their labels: findings, then open cases, and within a verdict the largest change first."""
    is_weighted = is_of_layers(check)

    def rank(pair: tuple[str, Comparison]) -> tuple[int, int, float]:
        case = pair[1]
        changes = [math.log(phase.worst.ratio) for phase in case.phases.values() if phase.ratio > 0]
        if is_weighted:
            changes = [added_s(case)]
        size = max(changes if case.verdict == "slower" else map(abs, changes), default=0.0)
        return (FINDING, OPEN, CLEARED).index(case.gate), _position(check_text.verdict_of(case)), -size

    return sorted(zip(labels(check.comparisons), check.comparisons), key=rank)


def is_of_layers(check: Check) -> bool:
    return any(case.count > 1 for case in check.comparisons) or bool(check.model and check.comparisons[1:])


def inputs_text(inputs: Mapping[str, Sequence[int]]) -> str:
    """An unrolled network has hundreds."""
    named = [f"{name}={'x'.join(map(str, shape)) or 'scalar'}" for name, shape in inputs.items()]
    rest = len(named) - _INPUTS_NAMED
    return " ".join(named[:_INPUTS_NAMED]) + f" and {rest} more inputs" * (rest > 0)


def added_s(case: Comparison) -> float:
    """What the change costs, as often as the case occurs. Negative where it saves."""
    steady = [phase for name, phase in case.phases.items() if name != FIRST_CALL]
    return case.count * sum((phase.worst.ratio - 1) * (phase.baseline_s or 0) for phase in steady)


def by_operator(model: Model) -> list[tuple[str, list[Result]]]:
    """The layers that were timed, by type; the type that takes longest comes first."""
    groups: dict[str, list[Result]] = {}
    for layer in model.results:
        if layer.phases:
            groups.setdefault(layer.op or layer.benchmark, []).append(layer)
    return sorted(groups.items(), key=lambda group: -sum(map(seconds_in_model, group[1])))


def metric_title(name: str) -> str:
    """Apart from the columns of our own count of FLOPs and bytes."""
    return {"gflops": "Suite GFLOP/s", "bandwidth": "Suite GB/s"}.get(name, name)


def status_of(result: Result) -> str:
    if result.expected_failure:
        return EXPECTED_FAILURE
    if result.status == "ok" and result.is_finding and result.verification:
        return WRONG_VALUES if result.verification.status == "failed" else NOT_VERIFIED
    return result.status


def reason_of(case: Result | Comparison) -> str | None:
    if isinstance(case, Comparison):
        differ = case.values is not None and case.values.status == "differ"
        return case.reason or (case.values.reason if case.values and differ else None)
    is_amiss = case.verification is not None and case.verification.status in ("failed", NOT_VERIFIED)
    return case.reason or (case.verification.reason if case.verification and is_amiss else None)


def reported(result: Result) -> str | None:
    figures = [
        f"{name} = {number_text(value) if type(value) is float else shortened(value_text(value), 200)}"
        for name, value in result.reported.items()
    ]
    return f"by its own timing, {', '.join(figures)}" if figures else None


def notable_error(result: Result) -> str:
    """The relative error of the outputs, where it is part of the price of the speed."""
    error = result.verification.error if result.verification else None
    return f"{error:.2g}" if error is not None and error >= _ERROR_WORTH_SHOWING else ""


def ratio_text(phase: PhaseComparison | Tail) -> str:
    low, ratio, high = (units.three_digits(value) for value in (phase.low, phase.ratio, phase.high))
    return f"{ratio}x ({low} to {high})"


def counts(document: Document) -> dict[str, int]:
    """Cases by verdict or status, worst first."""
    if isinstance(document, Check):
        found = Counter(map(check_text.verdict_of, document.comparisons))
    else:
        found = Counter(status_of(result) for result in results_of(document))
    return {name: found[name] for name in sorted(found, key=_position)}


def outcome(document: Document) -> tuple[str, str]:
    """A tone (good, bad or doubtful) and a headline."""
    if isinstance(document, Check):
        return check_text.headline(document)
    tally = counts(document)
    cases = units.counted(sum(tally.values()), "case")
    failing = Counter(status_of(result) for result in results_of(document) if result.is_finding)
    if failing:
        found = ", ".join(f"{failing[name]:,} {name}" for name in sorted(failing, key=_position))
        return "bad", f"Findings: {found}, of {cases}"
    if not document.complete:
        return "doubtful", f"Unfinished: no finding in the {cases} so far"
    if not set(tally) - {"unsupported", "skipped"}:
        return "doubtful", "Nothing could be measured"
    if isinstance(document, Run) and document.verified_nothing:
        return "doubtful", "Undecided: nothing was verified, since no case that ran has a reference"
    if isinstance(document, Model):
        whole_s = seconds_in_model(document.whole) if document.whole else 0
        said = [f"{units.seconds(whole_s)} a call"] * bool(whole_s)
        layers = [units.counted(len(document.results), "distinct layer")] * bool(document.results or not said)
        weights = ["with random weights"] if document.has_random_weights else []
        return "good", ", ".join([*said, *layers, *weights])
    return "good", f"{cases} measured" if len(tally) == 1 else f"{tally.get('ok', 0):,} of {cases} measured"


def title(document: Document) -> str:
    name = f" {document.name}" if isinstance(document, Model) and document.name else ""
    shard = f", shard {document.shard[0]}/{document.shard[1]}" if document.shard else ""
    return f"gluonbench {document.kind}{name}{shard}"


def setting(document: Document) -> list[tuple[str, str]]:
    """Where it was measured, a line for each side."""
    where = ("Where", environment.summary(document.environment, results_of(document)))
    if isinstance(document, Model):
        inputs = [inputs_text(document.inputs)] * bool(document.inputs)
        return [
            ("What", ", ".join([*inputs, "training" if document.settings.get("train") else "inference"])),
            where,
        ]
    if not isinstance(document, Check):
        return [where]
    return [
        ("Baseline", environment.summary(document.baseline_environment)),
        ("Candidate", environment.summary(document.environment)),
    ]


def phase_names(check: Check) -> list[str]:
    found = {name for case in check.comparisons for name in case.phases}
    return [name for name in (*PHASES, FIRST_CALL) if name in {*found, *PHASES[:2]}]


def phase_title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def method(check: Check) -> str:
    threshold = check.settings.get("threshold")
    return " ".join(
        [
            "A ratio is the candidate's time over the baseline's, with its 95% interval.",
            *([f"The threshold is {threshold:g}%."] if isinstance(threshold, int | float) else []),
            *(["These are saved runs, not measured in turns: weak evidence."] * (check.method == "saved")),
        ]
    )


def tuning_outcome(tuning: Tuning) -> str:
    if tuning.verdict == "faster" and tuning.speedup and tuning.low and tuning.high:
        speedup, low, high = map(units.three_digits, (tuning.speedup, tuning.low, tuning.high))
        gain = f"{speedup} times as fast as the defaults ({low} to {high}) with {', '.join(tuning.settings)}."
        is_naive = tuning.variables.get("MXNET_ENGINE_TYPE") == "NaiveEngine"
        return gain + " The naive engine suits only a process that calls MXNet from one thread." * is_naive
    why = {
        "not confirmed": "the best settings were not confirmed faster",
        "differs": "the best settings change the outputs",
        "interrupted": "the search was interrupted, so nothing is confirmed",
    }
    return f"Keep the defaults: {why.get(tuning.verdict, tuning.verdict)}."


def tuning_recipe(tuning: Tuning) -> dict[str, list[str]]:
    """The lines to paste, by language."""
    exports = [command_text(f"export {shlex.quote(f'{k}={v}')}") for k, v in tuning.variables.items()]
    return {language: lines for language, lines in (("sh", exports), ("python", tuning.code)) if lines}


def warnings(document: Document) -> list[str]:
    return [*document.warnings, *([] if document.complete else ["unfinished: not every case was measured"])]


def _position(name: str) -> int:
    return _ORDER.index(name) if name in _ORDER else len(_ORDER)


def model_figures(model: Model) -> list[tuple[str, str]]:
    whole_s = seconds_in_model(model.whole) if model.whole else 0.0
    layers_s = sum(map(seconds_in_model, model.results))
    but = " without its update" * bool(model.whole and "update" in model.whole.phases)
    share = (
        f" ({layers_s / seconds_in_layers(model.whole):.0%} of the whole{but})"
        if model.whole and whole_s
        else ""
    )
    figures = {
        "Whole model": whole_s and units.seconds(whole_s),
        **{
            f"Latency {name}": units.seconds(value)
            for name, value in model.latency_s.items()
            if name != "p50"
        },
        "Samples a second": model.samples_per_s and number_text(model.samples_per_s),
        "Sum of the layers": layers_s and units.seconds(layers_s) + share,
        "Forward work": model.flops and units.operations(model.flops),
        "Parameters": model.parameter_count and f"{model.parameter_count:,}",
    }
    return [(name, str(value)) for name, value in figures.items() if value]
