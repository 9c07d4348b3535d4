"""A case's verdict from its parts, whether it was measured in turns or saved."""

from __future__ import annotations

from collections.abc import Mapping

from gluonbench.results.comparison import Comparison, worst
from gluonbench.results.observation import Fault
from gluonbench.results.result import Result

_DESCRIBING = ("parameters", "changed", "mode", "name", "replaced", "tags", "env", "count")
_EXPECTED = "the suite expects it to fail"
_SAID = {"unsupported": "cannot run it", "skipped": "skipped it", "timeout": "timed out"}


def blank_comparison(case: Result) -> Comparison:
    described = {name: getattr(case, name) for name in _DESCRIBING}
    return Comparison(case.id, case.benchmark, "not comparable", **described)


def conclude_from_faults(comparison: Comparison, faults: Mapping[str, Fault]) -> None:
    comparison.verdict, comparison.reason = of_faults(faults)
    if "candidate" in faults and faults["candidate"].expected:
        if comparison.verdict == "broke":
            comparison.accepted = _EXPECTED
        else:
            comparison.notes.append(_EXPECTED)


def of_faults(faults: Mapping[str, Fault]) -> tuple[str, str]:
    """The verdict and its reason, where one side or both did not run the case."""
    said = {
        side: f"{_SAID.get(fault.status, fault.status)}: {fault.reason}" for side, fault in faults.items()
    }
    if len(said) == 2 and said["baseline"] == said["candidate"]:
        return "not comparable", f"each side {said['baseline']}"
    reason = "; ".join(f"the {side} {text}" for side, text in said.items())
    # A lack of memory says something about this machine, and nothing about the build.
    if len(faults) == 2 or any(fault.status == "skipped" for fault in faults.values()):
        return "not comparable", reason
    return "broke" if "candidate" in faults else "fixed", reason


def conclude(comparison: Comparison, lacks_backward: str | None) -> None:
    """Sets the verdict to the worst of the phases', the values', and that of a lost backward pass."""
    verdicts = [phase.verdict for phase in comparison.phases.values()]
    if comparison.values is not None and comparison.values.status == "differ":
        verdicts.append("differs")
    if lacks_backward is not None:
        verdicts.append("broke" if lacks_backward == "candidate" else "fixed")
    comparison.verdict = worst(verdicts)
    if lacks_backward is not None:
        lack = f"the {lacks_backward} has no backward pass for it"
        if comparison.verdict in ("broke", "fixed"):
            comparison.reason = lack
        else:
            comparison.notes.append(lack)
