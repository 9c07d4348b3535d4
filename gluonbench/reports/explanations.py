"""The sentences with which --explain sums up a finding. They say only what was measured."""

from __future__ import annotations

from collections.abc import Mapping

from gluonbench.common import units
from gluonbench.measure.trials.switches import NAIVE_ENGINE
from gluonbench.results.comparison import PLAIN, ValueComparison
from gluonbench.results.explanation import OperatorTimes, Remedy
from gluonbench.results.profile import OVERHEAD

_VALUES = {
    "rounded differently": ", and changes the values within the tolerance",
    "differ": ", but changes the values beyond the tolerance",
    "not compared": "; its values were not compared",
}
_FAR_PAST_TOLERANCE = 10


def of_operator(row: OperatorTimes) -> str:
    was, now = units.seconds(row.baseline_s), units.seconds(row.candidate_s)
    if row.name == OVERHEAD:
        return f"the overhead of Python and the engine takes {now}, was {was}"
    if not row.baseline_s:
        return f"{row.name} takes {now}, and the baseline does not call it"
    return f"{row.name} takes {now}, was {was}" + (f" as {row.baseline_name}" if row.baseline_name else "")


def of_remedy(remedy: Remedy) -> str:
    ratio = f"{units.three_digits(remedy.ratio)}x"
    start = f" from {units.three_digits(remedy.control)}x" if remedy.control else ""
    effect = f"restores it ({ratio})" if remedy.restores else f"brings it down{start} to {ratio}"
    is_naive = remedy.setting in (f"{name}={value}" for name, value in NAIVE_ENGINE.items())
    caveat = "; it suits only a process that calls MXNet from one thread" if is_naive else ""
    return f"{remedy.setting} {effect}{_VALUES.get(remedy.values, '')}{caveat}."


def _reason_in(values: ValueComparison, situation: str) -> str | None:
    return next((each.reason for each in values.outcomes if each.situation == situation), values.reason)


def of_difference(
    values: ValueComparison, situation: str, reference: Mapping[str, str], are_other_versions: bool
) -> str:
    where, said = values.where, [f"{_reason_in(values, situation)}."]
    if where is not None:
        among = f"{where.count:,} of {units.counted(where.size, 'element')}"
        place = ", ".join(map(str, where.index))
        said = [
            f"{where.tensor}: {among} differ{'s' if where.count == 1 else ''}. The worst, at [{place}], "
            f"is {where.candidate}, was {where.baseline}."
        ]
        if where.factor is not None:
            said.append(f"Throughout, it is {where.factor:.4g} times the baseline's.")
    if situation != PLAIN:
        said.insert(0, f"in the situation {situation},")
    right = [side for side, status in reference.items() if status == "passed"]
    wrong = [side for side, status in reference.items() if status == "failed"]
    is_far = (values.error or 0.0) > _FAR_PAST_TOLERANCE * (values.tolerance or 0.0)
    if len(right) == 2 and are_other_versions and is_far:
        said.append("Each side agrees with the reference for its own version, so the definition has changed.")
    elif len(right) == 2 or len(wrong) == 2:
        said.append(
            "Both sides agree with their reference." if right else "Neither side agrees with the reference."
        )
    elif right or wrong:
        parts = [f"the {side} agrees with the reference" for side in right]
        parts += [f"the {side} does not{'' if right else ' agree with the reference'}" for side in wrong]
        said.append(f"{', and '.join(parts).capitalize()}.")
    else:
        said.append("No reference could tell which side is right.")
    return " ".join(said)
