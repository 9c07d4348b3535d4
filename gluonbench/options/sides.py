"""A side: an MXNet, its variables, and what it overrides in every case."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import MODES
from gluonbench.common.sides import SIDES
from gluonbench.common.tensor_spec import LOWER_PRECISIONS
from gluonbench.options.declaration import Option, Options, listed, option, path
from gluonbench.options.selection import PARAMETERS
from gluonbench.options.settings import ENV_FORMS, count

SIDES_GROUP = "each side"  # in --help


def is_onnx_runtime(python: Any) -> bool:
    return isinstance(python, str) and bool(re.match(r"onnxruntime\s*($|[=<>~!])", python, re.IGNORECASE))


def _environment(name: str, python: Any) -> Any:
    if not isinstance(python, str | os.PathLike):
        raise UsageError(f"expected an environment such as 'current' or 'mxnet==1.9.1', not {python!r}.")
    return python


def _variables(name: str, given: Mapping[str, Any] | None) -> dict[str, str]:
    return {key: str(value) for key, value in (given or {}).items()}


def _benchmarks(name: str, given: Any) -> Any:
    """Returns None, the one benchmark, or a list of several."""
    found = listed(name, given)
    return found if len(found) > 1 else next(iter(found), None)


@dataclass(frozen=True)
class Side(Options):
    """The baseline or the candidate of a check, or the one side of any other command."""

    python: str | os.PathLike[str] = option(
        "current",
        f"{ENV_FORMS}; with --model, also onnxruntime",
        "check",
        "",
        read=_environment,
        metavar="ENV",
    )
    op: Any = option(
        None,
        "the benchmark that this side runs; several candidates are ranked",
        "check",
        "",
        read=_benchmarks,
        metavar="NAME",
        many=True,
    )
    env: dict[str, str] = option(
        None,
        "set these environment variables on this side",
        "check",
        "",
        read=_variables,
        metavar="K=V",
        example="MXNET_MKLDNN_ENABLED=0",
    )
    set: dict[str, Any] = option(None, "override parameters on this side", "check", "", **PARAMETERS)
    mode: str | None = option(None, "the mode on this side", "check", "", choices=MODES)
    threads: int | None = option(None, "the number of threads on this side", "check", "", **count(1))
    params: Path | None = option(
        None, "with --model, the weights on this side", "check", "", read=path, metavar="FILE"
    )
    precision: str | None = option(
        None, "with --model, convert the model to this precision", "check", "", choices=LOWER_PRECISIONS
    )
    onnx: Path | None = option(
        None,
        "with --model, run this ONNX file in ONNX Runtime",
        "check",
        "",
        read=path,
        metavar="FILE",
    )

    @property
    def ops(self) -> list[Any]:
        return listed("op", self.op)

    @property
    def is_onnx_runtime(self) -> bool:
        return is_onnx_runtime(self.python)

    @property
    def is_converted(self) -> bool:
        return self.precision is not None or (self.is_onnx_runtime and self.onnx is None)

    @classmethod
    def options_of(cls, name: str) -> dict[str, Option]:
        """Returns the options by field, with their keywords on one side, such as baseline_env."""
        return {
            each.keyword: dataclasses.replace(
                each, keyword=f"{name}_{each.keyword}".removesuffix("_python"), group=SIDES_GROUP
            )
            for each in cls.declared()
        }

    @classmethod
    def named(cls, name: str, given: Mapping[str, Any]) -> Side:
        """Takes the baseline or the candidate out of the keywords of a check."""
        own = {key: given.get(each.keyword, each.default) for key, each in cls.options_of(name).items()}
        if all(map(callable, listed(name, own["python"]) or [None])):
            if own["op"] is not None:
                raise UsageError(f"the {name} is given both as a class and as {name}_op. Choose one.")
            own.update(python="current", op=own["python"])
        if name == SIDES[0] and len(listed(name, own["op"])) > 1:
            raise UsageError("a check has one baseline. Give the other benchmarks as candidates.")
        if own["onnx"] is not None and own["python"] == "current":
            own["python"] = "onnxruntime"
        if own["onnx"] is not None and not is_onnx_runtime(own["python"]):
            raise UsageError(
                f"--{name}-onnx runs in ONNX Runtime. Give --{name} onnxruntime, or leave it out."
            )
        if own["precision"] and is_onnx_runtime(own["python"]):
            raise UsageError(
                f"--{name}-precision is MXNet's conversion. Give a converted file with --{name}-onnx."
            )
        return cls.of("check", own)
