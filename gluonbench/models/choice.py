"""The options that say what to do with a network."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gluonbench.plan.options import Options, option


def _of_model(default: Any, text: str, **more: Any) -> Any:
    return option(default, text, "model", "what to measure", **more)


def _path(name: str, path: Any) -> Path | None:
    return None if path is None else Path(path)


@dataclass(frozen=True)
class NetworkChoice(Options):
    input: Any = _of_model(
        None, "an input's shape, or a .npy file", metavar="NAME=SHAPE", example="data=1,3,224,224"
    )
    params: Path | None = _of_model(None, "real weights, in place of random ones", read=_path, metavar="FILE")
    cut: str | None = _of_model(None, "end the graph at this layer", metavar="NAME")
    train: bool = _of_model(False, "forward in train mode, and backward")
    tune: bool = _of_model(False, "look for faster settings; takes minutes")
    save_suite: Path | None = _of_model(
        None, "write the layers and the whole as a suite", read=_path, metavar="FILE"
    )
