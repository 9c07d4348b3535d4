"""An entry of a suite: one case or a matrix of them, in the form that every format is read into."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.limits import MOST_CASES
from gluonbench.cases.suites.syntax import schema
from gluonbench.cases.suites.syntax.problems import Place, Problems, brief, folded
from gluonbench.cases.suites.syntax.schema import Keys, anything, text
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import whole
from gluonbench.common.tensor_spec import FLOATS

_WORD = re.compile(r"(?:\([^()]*\)|[^,;|])+")


@dataclass(frozen=True)
class Entry:
    """docs/suites.md explains the fields from `name` on, which are the keys of a case."""

    place: Place
    moved: dict[Place, Place] = field(default_factory=dict)  # keys that the file has in another place
    is_literal: bool = False  # its text holds no expressions
    header: Place | None = None  # where a table names the parameters of all its rows
    metric_names: dict[str, Any] | None = None  # what its metrics read, in place of its parameters

    name: str | None = None
    benchmark: str | None = None
    candidate: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    vars: dict[str, Any] = field(default_factory=dict)
    matrix: dict[str, list[Any]] = field(default_factory=dict)
    exclude: list[dict[str, Any] | str] = field(default_factory=list)
    mode: str | None = None
    env: dict[str, bool | str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    preset: list[str] = field(default_factory=list)
    expect: dict[str, Any] = field(default_factory=dict)
    tolerance: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, str] = field(default_factory=dict)
    provenance: Any = None
    primary: bool = False
    timed: bool = True
    op: str | None = None
    count: int = 1

    def at(self, *steps: str | int) -> Place:
        """Returns the place in the file of one of this entry's values."""
        return self.moved.get(steps[:2]) or self.moved.get(steps[:1]) or (*self.place, *steps)


def require_few(count: int, problems: Problems, place: Place = ()) -> None:
    if count > MOST_CASES:
        many = f"{count:,}" if count < 10**18 else "over 10^18"
        raise problems.stop(place, f"that makes {many} cases, and the limit is {MOST_CASES:,}. Split it up.")


def texts(value: Any) -> list[str]:
    return [text(item) for item in (value if isinstance(value, list) else [value])]


def words(value: Any) -> list[str]:
    """Splits `small, fast` into two words. An expression stays whole, and so does `conv (3, 3)`."""
    lists = ([each] if each.startswith("=") else _WORD.findall(each) for each in texts(value))
    return [word.strip() for found in lists for word in found]


def _exclusion(value: Any) -> dict[str, Any] | str:
    if not isinstance(value, dict | str):
        raise UsageError(f"expected values of axes or a condition, not {brief(value)}.")
    return value


def _variable(value: Any) -> bool | str:
    return value if isinstance(value, bool) else text(whole(value))


def _failure(value: Any) -> bool | str:
    return schema.truth(value) if folded(value) in schema.TRUTHS else text(value)


# configs/suite.schema.json describes the same keys for editors. A test compares the two.
OUTPUT = Keys({"shape": anything, "dtype": text})
EXPECT = Keys({**OUTPUT.schemas, "outputs": [OUTPUT], "failure": _failure})
CASE = Keys(
    {
        "name": text,
        "benchmark": text,
        "candidate": text,
        "parameters": {str: anything},
        "vars": {str: anything},
        "matrix": {str: schema.filled_list},
        "exclude": [_exclusion],
        "mode": text,
        "env": {str: _variable},
        "tags": words,
        "preset": words,
        "expect": EXPECT,
        "tolerance": Keys(dict.fromkeys(FLOATS, schema.number_above(0)), noun="dtype for a tolerance"),
        "metrics": {str: text},
        "provenance": anything,
        "primary": schema.truth,
        "timed": schema.truth,
        "op": text,
        "count": schema.count,
    }
)
