"""Groups a check's wrong values and errors by likely cause: a message, situation, argument or operator."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from gluonbench.judge import failures, operators, situations
from gluonbench.reports.overview import NamedComparisons
from gluonbench.reports.text import first_few, shortened
from gluonbench.results.comparison import BOTH, PLAIN, Comparison, SituationOutcome

_SEVERAL, _MANY = 3, 30  # unrelated benchmarks
_LONGEST_MESSAGE = 200
_MESSAGE, _SITUATION, _ARGUMENT, _OPERATOR = "message", "situation", "argument", "operator"
_Parts = tuple[str, ...]


class _Symptom(NamedTuple):
    label: str
    case: Comparison
    situation: str
    parts: _Parts
    reason: str
    message: Hashable  # the same for like reasons


def by_cause(named: NamedComparisons, verdict: str) -> list[tuple[str, NamedComparisons]]:
    """Returns each cause of the outcomes with this verdict, and its cases. A case may have several.

    Those with the most cases come first. Among its cases, the first has the fewest other symptoms.
    """
    symptoms = [each for label, case in named for each in _symptoms(label, case, verdict)]
    if not symptoms:
        return []
    widespread = _widespread(symptoms, [case for _, case in named])
    arguments = _failing_arguments(symptoms, [case for _, case in named])
    benchmarks: dict[Hashable, set[str]] = defaultdict(set)
    culprits: set[tuple[str, _Parts]] = set()
    for each in symptoms:
        benchmarks[each.message].add(_subject(each.case))
        if each.parts not in widespread and len(_operators(each.case)) == 1:
            culprits.add((_subject(each.case), each.parts))

    def cause(each: _Symptom) -> tuple[str, object]:
        sharing, is_widespread = len(benchmarks[each.message]), each.parts in widespread
        if verdict == "broke" and (sharing > 1 or not is_widespread):
            return _MESSAGE, each.message
        if is_widespread:
            return _SITUATION, each.parts
        if verdict != "differs" and sharing >= _SEVERAL:
            return _MESSAGE, each.message
        if verdict != "differs":
            return _MESSAGE, (each.message, _subject(each.case))
        if shared := [name for name in arguments if name in _arguments(each.situation)]:
            return _ARGUMENT, shared[0]
        # A block of several operators goes with one that fails alone in the same situation.
        known = (key for key in _operators(each.case) if (key, each.parts) in culprits)
        return _OPERATOR, next(known, _subject(each.case))

    groups: dict[tuple[str, object], list[_Symptom]] = defaultdict(list)
    for each in symptoms:
        groups[cause(each)].append(each)
    found = []
    for (kind, key), alike in groups.items():
        members = {id(each.case): (each.label, each.case) for each in alike}
        ordered = sorted(
            members.values(), key=lambda pair: len(failures.of_case(pair[1], "broke", "differs"))
        )
        found.append((_title(kind, key, verdict, alike), ordered))
    return sorted(found, key=lambda group: -len(group[1]))


def _symptoms(label: str, case: Comparison, verdict: str) -> list[_Symptom]:
    """Leaves out what a simpler situation explains, as `add` does `static+add`, and `plain` all others."""
    found = [
        _Symptom(label, case, each.situation, _parts(each.situation), each.reason, _message(each, case))
        for each in failures.of_case(case, verdict)
    ]

    def explains(simpler: _Symptom, other: _Symptom) -> bool:
        is_alike = verdict != "broke" or simpler.message == other.message
        is_simpler = set(simpler.situation.split("+")) - {PLAIN} < set(other.situation.split("+"))
        return simpler is not other and is_alike and is_simpler

    return [each for each in found if not any(explains(simpler, each) for simpler in found)]


def _parts(situation: str) -> _Parts:
    """Returns the parts of a situation's name that all benchmarks have, and so not its arguments."""
    parts = re.split(r"(?<!\de)\+", situation)
    return tuple(part for part in parts if "=" not in part and part not in (PLAIN, "smoke"))


def _arguments(situation: str) -> list[str]:
    return re.findall(r"(\w+)=", situation)


def _message(outcome: SituationOutcome, case: Comparison) -> Hashable:
    """Leaves out numbers and the benchmark's name. Only an error means the same in any situation."""
    text = situations.kind_of(outcome.reason.replace(case.benchmark, ""))
    text = text.removesuffix(", on the baseline's inputs and weights")
    return text if outcome.verdict == "broke" else (text, _parts(outcome.situation))


def _widespread(symptoms: Sequence[_Symptom], cases: Iterable[Comparison]) -> set[_Parts]:
    """Returns the situations that fail for many benchmarks, or for most of those that were put in them.

    The plain one needs both, since an operator's own fault usually shows there.
    """
    failing, tried = defaultdict(set), defaultdict(set)
    for each in symptoms:
        failing[each.parts].add(_subject(each.case))
    for case in cases:
        subject, names = _subject(case), case.values.situations if case.values else []
        for name in [*names, *(each.situation for each in failures.of_case(case, BOTH))]:
            tried[_parts(name)].add(subject)

    def is_widespread(parts: _Parts) -> bool:
        count = len(failing[parts])
        are_many, are_most = count >= _MANY, _SEVERAL <= count > len(tried[parts]) / 2
        return (are_many or are_most) if parts else (are_many and are_most)

    return set(filter(is_widespread, failing))


def _failing_arguments(symptoms: Sequence[_Symptom], cases: Iterable[Comparison]) -> list[str]:
    """Returns the arguments with which most of the benchmarks that got them fail, the commonest first."""
    failing, tried = defaultdict(set), defaultdict(set)
    for each in symptoms:
        for name in _arguments(each.situation):
            failing[name].add(_subject(each.case))
    for case in cases:
        for name in _arguments(" ".join(case.values.situations if case.values else [])):
            tried[name].add(_subject(case))
    found = [name for name in failing if _SEVERAL <= len(failing[name]) > len(tried[name]) / 2]
    return sorted(found, key=lambda name: -len(failing[name]))


def _key(name: str) -> str:
    return operators.family(name).replace(" ", "")


def _operators(case: Comparison) -> list[str]:
    return list(dict.fromkeys(map(_key, case.values.operators if case.values else [])))


def _subject(case: Comparison) -> str:
    """Returns one key for related benchmarks: their only operator, or else their name within its family."""
    keys = _operators(case)
    return keys[0] if len(keys) == 1 else _key(case.benchmark.rpartition(".")[2])


def _title(kind: str, key: object, verdict: str, alike: Sequence[_Symptom]) -> str:
    counts = Counter("+".join(each.parts) or each.situation for each in alike)
    names = [name for name, _ in counts.most_common()]
    where = "" if names == [PLAIN] else f" (in {', '.join(first_few(names))})"
    reason = shortened(alike[0].reason, _LONGEST_MESSAGE)
    if kind == _SITUATION:
        what = f"unrelated benchmarks{where}"
        return what if verdict == "differs" else f"{what}; in one of them, {reason}"
    if kind == _MESSAGE:
        return reason + where
    benchmarks = list(dict.fromkeys(each.case.benchmark for each in alike))
    if kind == _ARGUMENT:
        return f"the argument {key} of {', '.join(first_few(benchmarks))}"
    alone = [each.case.values for each in alike if len(_operators(each.case)) == 1]
    operator = alone[0].operators[0] if alone and alone[0] and benchmarks[1:] else None
    return (operator or ", ".join(first_few(benchmarks))) + where
