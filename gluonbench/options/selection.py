"""The options that say which cases to measure."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.common.tensor_spec import parse_dtype
from gluonbench.options.declaration import Options, listed, option
from gluonbench.options.values import parse_choices, parse_value


def _parameters(name: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: parse_dtype(value) if key == "dtype" else value for key, value in (given or {}).items()}


PARAMETERS: dict[str, Any] = dict(
    read=_parameters, metavar="KEY=VALUE", parse=parse_value, example="data=8x3x64x64"
)


def _axes(name: str, given: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    axes = {}
    for key, values in (given or {}).items():
        axes[key] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not axes[key]:
            raise UsageError(f"the sweep of {key!r} needs a list of values, such as '{key}=[1,32]'.")
    return axes


def _shard(name: str, shard: Any) -> tuple[int, int] | None:
    if shard is None:
        return None
    text = "/".join(map(str, shard)) if isinstance(shard, tuple) else str(shard)
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"a shard is K/N with K from 1 to N, such as 2/4, not {shard!r}.")
    return int(found[1]), int(found[2])


def _one(text: str, **more: Any) -> Any:
    return option(None, text, "run check list", "what to measure", **more)


def _several(text: str, metavar: str) -> Any:
    return _one(text, metavar=metavar, read=listed, many=True)


@dataclass(frozen=True)
class Selection(Options):
    op: list[Any] = _several("benchmarks, by name or glob: Dense, nd.dot, 'Conv*'", "NAME")
    suite: str | os.PathLike[str] | None = _one(
        "a built-in suite, or a YAML, JSON or CSV file", metavar="NAME_OR_FILE"
    )
    case: list[str] = _several("only these cases; globs work", "ID_OR_NAME")
    tag: list[str] = _several("only a suite's cases with one of these tags; '!TAG' leaves out", "TAG")
    load: list[str | os.PathLike[str]] = option(
        None,
        "Python files with your own benchmarks",
        "run check list model",
        "what to measure",
        read=listed,
        metavar="FILE_OR_DIR",
        many=True,
        differs_in={"model": dict(help="Python files, in which NAME is a block or makes one")},
    )
    preset: str | None = _one("smoke for small sizes, or a preset of the suite", metavar="NAME")
    set: dict[str, Any] = _one("override a parameter: data=8x3x64x64", **PARAMETERS)
    sweep: dict[str, list[Any]] = _one(
        "one case for each value; sweeps multiply",
        read=_axes,
        metavar="KEY=[A,B]",
        parse=parse_choices,
        example="'units=[64,128]'",
    )
    dtype: Any = _one("the dtype of inputs and weights (default: float32)", metavar="DTYPE")
    shard: tuple[int, int] | None = _one("take the Kth of N parts of the cases", read=_shard, metavar="K/N")
    thread_counts: tuple[int, ...] = ()  # where --threads has several

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dtype is not None:
            self.set["dtype"] = parse_dtype(self.dtype)
