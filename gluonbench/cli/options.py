"""Flags that several commands share. A flag that is not given stays None, so the function's default holds."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

from gluonbench import report
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import MODES
from gluonbench.suites.syntax.values import parse_choices, parse_value, split_assignment

ENV_FORMS = "current, an interpreter, a virtual environment, a built source tree, a wheel or a requirement"


def assignments(parse: Callable[[str], Any], example: str) -> type[argparse.Action]:
    """For a repeatable KEY=VALUE flag, gathered into a dictionary."""

    class Gather(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
            gathered = getattr(namespace, self.dest) or {}
            for text in values:
                key, value = split_assignment(text, f"{option} {example}")
                if key in gathered:
                    raise UsageError(f"{option} gives {key!r} twice.")
                gathered[key] = parse(value)
            setattr(namespace, self.dest, gathered)

    return Gather


def many(metavar: str, text: str, action: Any = "extend") -> dict[str, Any]:
    return {"nargs": "+", "action": action, "metavar": metavar, "help": text}


SET = assignments(parse_value, "data=8x3x64x64")


def add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to measure")
    group.add_argument("--op", **many("NAME", "benchmarks, by name or glob: Dense, nd.dot, 'Conv*'"))
    group.add_argument(
        "--suite", metavar="NAME_OR_FILE", help="a built-in suite, or a YAML, JSON or CSV file"
    )
    group.add_argument("--case", **many("ID_OR_NAME", "only these cases; globs work"))
    group.add_argument(
        "--tag", **many("TAG", "only a suite's cases with one of these tags; '!TAG' leaves out")
    )
    group.add_argument("--load", **many("FILE_OR_DIR", "Python files with your own benchmark classes"))
    group.add_argument("--preset", metavar="NAME", help="smoke for small sizes, or a preset of the suite")
    group.add_argument("--set", **many("KEY=VALUE", "override a parameter: data=8x3x64x64", SET))
    sweep = assignments(parse_choices, "'units=[64,128]'")
    group.add_argument("--sweep", **many("KEY=[A,B]", "one case for each value; sweeps multiply", sweep))
    group.add_argument("--dtype", help="float32 by default")
    group.add_argument("--shard", metavar="K/N", help="take the Kth of N parts of the cases")


def add_place(parser: argparse.ArgumentParser, python: bool = True) -> None:
    group = parser.add_argument_group("where")
    group.add_argument("--ctx", metavar="DEVICE", help="cpu (the default), cpu:N, gpu or gpu:N")
    group.add_argument("--threads", type=int, metavar="N", help="by default, MXNet's own choice")
    group.add_argument("--mode", choices=MODES, help="imperative by default")
    if python:
        add_python(group)


def add_python(group: Any) -> None:
    group.add_argument("--python", metavar="ENV", help=f"the MXNet to measure: {ENV_FORMS}")


def add_effort(parser: argparse.ArgumentParser, max_time: str) -> Any:
    group = parser.add_argument_group("how")
    group.add_argument("--warmup", type=int, metavar="N", help="exactly this many calls before the samples")
    group.add_argument("--max-time", type=float, metavar="S", help=f"time to spend on a case ({max_time})")
    group.add_argument("--timeout", type=float, metavar="S", help="give up on a case after this long")
    group.add_argument("--seed", type=int, metavar="N", help="of inputs and weights (0)")
    return group


def add_tolerance(group: Any) -> None:
    tolerance = assignments(parse_value, "float32=1e-2")
    group.add_argument(
        "--tolerance", **many("DTYPE=ERROR", "the relative error allowed in values", tolerance)
    )


def add_output(parser: argparse.ArgumentParser, resume: bool = True) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--output", **many("FILE", f"files to write, by extension: {' '.join(report.EXTENSIONS)}")
    )
    group.add_argument("--format", choices=report.FORMATS, default="table", help="for standard output")
    if resume:
        group.add_argument("--resume", action="store_true", help="go on with the .json named by --output")
