"""Reads the entries of a suite in gluonbench's own format, from YAML's or JSON's data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.limits import MOST_CASES
from gluonbench.cases.suites.formats.schema import FORMAT, Entry, Expect, Output, Suite
from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.cases.suites.syntax.validation import known_keys, validated

_MERGED = ("parameters", "vars", "matrix", "env", "tolerance", "metrics")
_JOINED = ("tags", "exclude")


@dataclass(frozen=True)
class Placed:
    """An entry with the suite's defaults laid under it."""

    entry: Entry
    place: Place
    inherited: set[Place] = field(default_factory=set)

    # For an entry that stands for part of a file of another format.
    literal: bool = False  # its text holds no expressions
    moved: dict[Place, Place] = field(default_factory=dict)  # where that file has these keys
    header: Place | None = None  # where a table names the parameters of all its rows
    metric_names: dict[str, Any] | None = None

    def at(self, *steps: str | int) -> Place:
        if moved := self.moved.get(steps[:2]) or self.moved.get(steps[:1]):
            return moved
        is_inherited = steps[:1] in self.inherited or steps[:2] in self.inherited
        return ("defaults", *steps) if is_inherited else (*self.place, *steps)


def read(data: Any, load: Callable[[list[str]], Set[str]], problems: Problems) -> list[Placed]:
    """`load` takes the files that the suite names, and gives the folded names of all parameters."""
    if not isinstance(data, dict):
        raise problems.stop((), "a suite is a mapping with a list under `cases`.")
    spelled = {folded(key): value for key, value in data.items()}
    if "kind" in spelled and "environment" in spelled:
        raise problems.stop((), "this is a result file, not a suite. `gluonbench report` shows it.")
    version = spelled.get("format")
    if isinstance(version, int) and version > FORMAT:
        newer = (
            f"format {version} is of a newer gluonbench; this one reads format {FORMAT}. Upgrade gluonbench."
        )
        raise problems.stop(("format",), newer)
    cases = spelled.get("cases")
    if isinstance(cases, list):
        require_few(len(cases), problems)
        # Entries are validated one by one, so that a fault in one does not hide those of the others.
        data = {key: [{}][: len(cases)] if folded(key) == "cases" else value for key, value in data.items()}
    top = {key: value for key, value in data.items() if folded(key) != "defaults"}
    suite = validated(Suite, top, (), problems, elsewhere=_homes(load([]), ", in a case or in `defaults`"))
    homes = _homes(load(suite.load if suite else []))
    defaults = entry_from(spelled.get("defaults") or {}, ("defaults",), problems, homes)
    entries = [
        entry_from(case, ("cases", index), problems, homes)
        for index, case in enumerate(cases if isinstance(cases, list) else [])
    ]
    if suite is None or defaults is None:
        raise problems.error()
    if defaults.provenance is None and suite.provenance is not None:
        defaults.provenance = suite.provenance
    return [_over(entry, defaults, ("cases", i)) for i, entry in enumerate(entries) if entry is not None]


def _homes(parameters: Set[str], within: str = "") -> dict[str, str]:
    """Where each key belongs, for one that stands somewhere else."""
    homes = dict.fromkeys(parameters, f"under `parameters`{within}")
    for key in Expect.model_fields:
        homes[key] = f"under {'`parameters` or ' * (key in parameters)}`expect`{within}"
    return {
        **homes,
        **dict.fromkeys(Suite.model_fields.keys() - parameters, "at the top of the file"),
        **dict.fromkeys(Entry.model_fields, "in a case or in `defaults`"),
    }


def require_few(count: int, problems: Problems, place: Place = ()) -> None:
    if count > MOST_CASES:
        many = f"{count:,}" if count < 10**18 else "over 10^18"
        raise problems.stop(place, f"that makes {many} cases, and the limit is {MOST_CASES:,}. Split it up.")


def entry_from(
    data: Any, place: Place, problems: Problems, homes: Mapping[str, str] | None = None
) -> Entry | None:
    if isinstance(data, dict):
        data = {
            key: _expect(value, (*place, key), problems) if folded(key) == "expect" else value
            for key, value in data.items()
        }
    return validated(Entry, data, place, problems, elsewhere=homes)


def _expect(data: Any, place: Place, problems: Problems) -> Any:
    if not isinstance(data, dict):
        return data
    found = known_keys(tuple(Expect.model_fields), data, place, problems)
    if isinstance(found.get("outputs"), list):
        found["outputs"] = [
            validated(Output, output, (*place, "outputs", index), problems) or Output()
            for index, output in enumerate(found["outputs"])
        ]
    return found


def _over(entry: Entry, defaults: Entry, place: Place) -> Placed:
    update: dict[str, Any] = {}
    inherited: set[Place] = set()
    for key in defaults.model_fields_set:
        shared, own = getattr(defaults, key), getattr(entry, key)
        if key in _MERGED:
            overridden = {*own, *(entry.parameters if key == "matrix" else ())}
            taken = set(map(folded, overridden)) if key == "parameters" else set()
            kept = {k: v for k, v in shared.items() if k not in overridden and folded(k) not in taken}
            # Variables are computed in order, so one that is overridden keeps its turn.
            update[key] = {**shared, **own} if key == "vars" else {**kept, **own}
            inherited.update((key, name) for name in kept)
        elif key in _JOINED:
            update[key] = [*own, *shared]
        elif key == "expect":
            update[key] = shared.model_copy(update={k: getattr(own, k) for k in own.model_fields_set})
            inherited.update((key, name) for name in shared.model_fields_set - own.model_fields_set)
        elif key not in entry.model_fields_set:
            update[key] = shared
            inherited.add((key,))
    return Placed(entry.model_copy(update=update) if update else entry, place, inherited)
