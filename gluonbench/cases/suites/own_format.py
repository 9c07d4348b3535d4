"""Reads the entries of a suite in gluonbench's own format, from the data of a YAML or JSON file."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Set
from typing import Any

from gluonbench.cases.limits import MOST_EXPANDED_CHARACTERS
from gluonbench.cases.suites.entry import CASE, EXPECT, Entry, require_few, texts
from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.cases.suites.syntax.schema import INVALID, Keys, anything, checked, count, filled_list, text

FORMAT = 1
SUITE = Keys(
    {
        "$schema": text,
        "format": count,
        "name": text,
        "description": text,
        "provenance": anything,
        "load": texts,
        "defaults": anything,
        "cases": filled_list,
    },
    required=("cases",),
)
_MERGED = ("parameters", "vars", "matrix", "env", "expect", "tolerance", "metrics")
_JOINED = ("tags", "exclude")


def read(data: Any, load: Callable[[list[str]], Set[str]], problems: Problems) -> list[Entry]:
    """`load` imports the files that the suite names, and returns the folded names of all parameters."""
    if not isinstance(data, dict):
        raise problems.stop((), "a suite is a mapping with a list under `cases`.")
    if {"kind", "environment"} <= set(map(folded, data)):
        raise problems.stop((), "this is a result file, not a suite. `gluonbench report` shows it.")
    version = next((value for key, value in data.items() if folded(key) == "format"), None)
    if version is not None and (version := checked(count, version, ("format",), problems)) != FORMAT:
        newer = f"format {version} is of a newer gluonbench; this one reads format {FORMAT}."
        raise (
            problems.error()
            if version is INVALID
            else problems.stop(("format",), f"{newer} Upgrade gluonbench.")
        )
    suite = checked(_with_hints(SUITE, load([]), ", in a case or in `defaults`"), data, (), problems)
    if suite is INVALID:
        raise problems.error()
    require_few(len(suite["cases"]), problems)
    keys = _with_hints(CASE, load(suite.get("load", [])))
    defaults = checked(keys, suite.get("defaults") or {}, ("defaults",), problems)
    cases = [checked(keys, case, ("cases", index), problems) for index, case in enumerate(suite["cases"])]
    if defaults is INVALID:
        raise problems.error()
    if "provenance" in suite:
        defaults.setdefault("provenance", suite["provenance"])
    entries = [_entry(case, defaults, ("cases", i)) for i, case in enumerate(cases) if case is not INVALID]
    _require_small(entries, problems)
    return entries


def _with_hints(keys: Keys, parameters: Set[str], within: str = "") -> Keys:
    """Returns `keys` with the proper place of each key that users tend to put at the wrong level."""
    places = dict.fromkeys(parameters, f"under `parameters`{within}")
    for key in EXPECT.schemas:
        places[key] = (
            f"under `parameters` or `expect`{within}" if key in parameters else f"under `expect`{within}"
        )
    places.update(dict.fromkeys(SUITE.schemas.keys() - parameters, "at the top of the file"))
    places.update(dict.fromkeys(CASE.schemas, "in a case or in `defaults`"))
    return dataclasses.replace(keys, elsewhere=places)


def _entry(case: dict[str, Any], defaults: dict[str, Any], place: Place) -> Entry:
    """Returns the entry of a case, completed from the suite's defaults."""
    values = dict(case)
    inherited: list[Place] = []
    for key, shared in defaults.items():
        if key in _MERGED:
            own = case.get(key, {})
            # A case's parameter also replaces a shared axis, and a shared parameter in another spelling.
            overridden = {*own, *(case.get("parameters", ()) if key == "matrix" else ())}
            respelled = set(map(folded, own)) if key == "parameters" else set()
            kept = {k: v for k, v in shared.items() if k not in overridden and folded(k) not in respelled}
            # Variables are computed in order, so one that is overridden keeps its turn.
            values[key] = {**shared, **own} if key == "vars" else {**kept, **own}
            inherited += [(key, name) for name in kept]
        elif key in _JOINED:
            values[key] = [*case.get(key, []), *shared]
        elif key not in case:
            values[key] = shared
            inherited.append((key,))
    return Entry(place, {steps: ("defaults", *steps) for steps in inherited}, **values)


def _require_small(entries: list[Entry], problems: Problems) -> None:
    """Checks the limits before any matrix is expanded, and so before its exclusions."""
    cases = characters = 0
    for entry in entries:
        size = math.prod(map(len, entry.matrix.values()))
        cases += size
        require_few(cases, problems, entry.at("matrix") if size > 1 else entry.place)
        if size > 1 or entry.moved:
            values = [getattr(entry, key) for key in CASE.schemas if key != "matrix"]
            longest = [max(map(str, axis), key=len) for axis in entry.matrix.values()]
            characters += size * sum(len(str(value)) for value in [*values, *longest] if value)
        if characters > MOST_EXPANDED_CHARACTERS:
            cause = f"written out, its cases would pass {MOST_EXPANDED_CHARACTERS:,} characters. Split it up."
            raise problems.stop((), cause)
