"""The options that name a network, and say what to do with it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.common.validation import require_count
from gluonbench.options.declaration import Options, listed, option, path
from gluonbench.options.settings import count, percent
from gluonbench.options.values import integer

_ALL = "model check capacity"
_SECONDS = {"us": 1e-6, "\u00b5s": 1e-6, "ms": 1e-3, "s": 1.0}


def _of(commands: str, default: Any, text: str, **more: Any) -> Any:
    return option(default, text, commands, "the model", **more)


def _batches(name: str, given: Any) -> list[int]:
    for each in listed(name, given):
        require_count("a batch size", each, least=1, optional=False)
    return sorted(set(listed(name, given)))


def _share(name: str, given: Any) -> float | None:
    is_percentage = isinstance(given, int | float) and (given == 0 or 1 < given <= 100)
    if given is not None and not is_percentage:  # 0.95 is more likely a slip than a wish
        raise UsageError(
            f"{name} is a percentage above 1 and up to 100, such as 95, or else 0. It is {given!r}."
        )
    return given


def _latency_limits(name: str, given: Mapping[str, Any] | None) -> dict[str, float]:
    limits = {}
    for key, said in (given or {}).items():
        percentile = re.fullmatch(r"p(\d\d?(\.\d{1,2})?)", key.strip().lower())
        found = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?)\s*(us|\u00b5s|ms|s)", f"{said}".strip().lower())
        if not (percentile and float(percentile[1]) and found and float(found[1])):
            raise UsageError(
                f"cannot read the latency {key}={said}. Give a percentile below 100 and a time "
                "with its unit, such as p99=50ms."
            )
        limits[f"p{float(percentile[1]):g}"] = float(found[1]) * _SECONDS[found[2]]
    return limits


@dataclass(frozen=True)
class NetworkChoice(Options):
    # `model` and `capacity` take this one as their first argument.
    model: Any = _of(
        "check",
        None,
        "check this network: a name in Gluon's model zoo, or a -symbol.json",
        metavar="NAME_OR_FILE",
    )
    input: Any = _of(
        _ALL,
        None,
        "give an input its shape, or its values from a .npy file",
        metavar="NAME=SHAPE",
        example="data=1,3,224,224",
    )
    params: Path | None = _of(
        _ALL,
        None,
        "the weights (default: those beside the graph, or else random ones)",
        read=path,
        metavar="FILE",
    )
    cut: str | None = _of(_ALL, None, "end the graph at this layer", metavar="NAME")
    batch_axis: int | None = _of(
        _ALL, None, "the axis of the first input that counts samples, if the graph leaves it open", **count(0)
    )
    layers: bool = _of("model check", True, "time only the whole model")
    train: bool = _of("model", False, "time the forward pass in train mode, and the backward pass")
    optimizer: str | None = _of(
        "model", None, "with --train, also time the update by this optimizer, such as sgd", metavar="NAME"
    )
    tune: bool = _of("model", False, "look for faster settings; takes minutes")
    save_suite: Path | None = _of(
        "model profile",
        None,
        "save the model and its layers as a suite",
        read=path,
        metavar="FILE",
        differs_in={"profile": dict(help="save the graphs that a step runs as a suite", group="the script")},
    )
    suite_data: bool = option(
        False, "put the real weights and one batch of samples beside that suite", "profile", "the script"
    )
    steps: int | None = option(
        None, "end the script after this many steps", "profile", "the script", **count(1)
    )

    batch: int | None = _of(
        "check",
        None,
        "the batch size for an input file; outputs are compared for all its samples",
        **count(1),
    )
    min_top1: float | None = _of(
        "check",
        None,
        "the share of samples that must keep their top class (default: 100, or 95 in a lower precision)",
        read=_share,
        parse=percent,
        metavar="PERCENT",
    )
    calibration: Path | None = _of(
        "check", None, "calibrate int8 on these samples", read=path, metavar="FILE.npy"
    )
    save_converted: Path | None = _of(
        "check",
        None,
        "keep the ONNX file, or the model in its lower precision",
        read=path,
        metavar="FILE",
        is_repeated=False,
    )

    latency: dict[str, float] = _of(
        "capacity",
        None,
        "the limit on the time of a batch, such as p99=50ms",
        read=_latency_limits,
        metavar="PERCENTILE=TIME",
        example="p99=50ms",
    )
    batches: list[int] = _of(
        "capacity",
        None,
        "the batch sizes to try (default: 1, 2, 4 and so on)",
        read=_batches,
        parse=integer,
        many=True,
        metavar="N",
    )

    @property
    def named_inputs(self) -> dict[str, Any]:
        """What was given for each input. Anything but a mapping stands for the input `data`."""
        if self.input is None:
            return {}
        return dict(self.input) if isinstance(self.input, Mapping) else {"data": self.input}
