"""All the options of one command, checked against each other."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.common.sides import SIDES
from gluonbench.options.declaration import Option, Options
from gluonbench.options.network import NetworkChoice
from gluonbench.options.selection import Selection
from gluonbench.options.settings import SMOKE_MAX_TIME_S, Settings
from gluonbench.options.sides import Side


@dataclass(frozen=True)
class Arguments:
    command: str
    selection: Selection = field(default_factory=Selection)
    settings: Settings = field(default_factory=Settings)
    sides: tuple[Side, ...] = ()  # one, or a check's baseline and candidate
    network: NetworkChoice = field(default_factory=NetworkChoice)

    @staticmethod
    def declared(command: str) -> list[Option]:
        names = SIDES if command == "check" else ()
        sides = [each for name in names for each in Side.options_of(name).values()]
        return [
            *sides,
            *Selection.declared(command),
            *NetworkChoice.declared(command),
            *Settings.declared(command),
        ]

    @classmethod
    def of(cls, command: str, given: Mapping[str, Any]) -> Arguments:
        selection = Selection.of(command, given)
        if command == "run" and isinstance(given.get("threads"), list | tuple | range):
            counts = tuple(dict.fromkeys(Settings(threads=each).threads or 1 for each in given["threads"]))
            selection = dataclasses.replace(selection, thread_counts=counts if len(counts) > 1 else ())
            given = {**given, "threads": counts[0] if len(counts) == 1 else None}
        settings = Settings.of(command, given)
        if settings.roofline and selection.thread_counts:
            raise UsageError("--roofline measures its ceilings for one count of threads. Give --threads one.")
        _require_something_to_compare(command, settings)
        if command == "check":
            network = NetworkChoice.of(command, given)
            sides = tuple(Side.named(name, given) for name in SIDES)
            _require_one_subject(selection, network, sides)
            _require_conversion(network, sides)
            if network.model is None:
                selection = _with_default(selection, sides)
            return cls(command, selection, settings, sides, network)

        network = NetworkChoice.of(command, given, model=given.get("network"))
        if network.model is None and "network" in given:
            raise UsageError("expected a name, a symbol file or a block, not None.")
        if network.suite_data and not network.save_suite:
            raise UsageError("--suite-data goes with a suite. Pass --save-suite FILE too.")
        if network.optimizer and not network.train:
            raise UsageError("--optimizer times the update of a training step. Pass --train too.")
        if selection.preset == "smoke" and settings.max_time is None:
            settings = dataclasses.replace(settings, max_time=SMOKE_MAX_TIME_S)
        return cls(command, selection, settings, (Side(python=settings.python),), network)

    @property
    def model_files(self) -> list[Path]:
        """The files that go with the network: its weights, samples for calibration, and ONNX files."""
        own = (path for side in self.sides for path in (side.params, side.onnx))
        return [path for path in (self.network.params, self.network.calibration, *own) if path is not None]


def _require_something_to_compare(command: str, settings: Settings) -> None:
    if not (settings.times or settings.values or settings.memory):
        raise UsageError("--no-times, --no-values and --no-memory leave nothing to compare. Drop one.")
    if settings.first_call and not settings.times:
        raise UsageError("--first-call compares a time, and so does not go with --no-times.")
    if settings.situation and not (settings.values if command == "check" else settings.verify):
        way_out = "Drop --no-values" if command == "check" else "Pass --verify too"
        raise UsageError(f"--situation chooses where values are checked. {way_out}.")


def _require_conversion(network: NetworkChoice, sides: tuple[Side, ...]) -> None:
    """Refuses the flags that serve a conversion, where no side is converted."""
    if network.calibration and not any(side.precision == "int8" for side in sides):
        raise UsageError("--calibration serves int8. Add --candidate-precision int8.")
    if network.save_converted and not any(side.is_converted for side in sides):
        raise UsageError("--save-converted needs --candidate onnxruntime or --candidate-precision.")


def _require_one_subject(selection: Selection, network: NetworkChoice, sides: tuple[Side, ...]) -> None:
    """Refuses a mix of the flags for a model and those for benchmarks."""
    if network.model is not None:
        stray = [*_flags_given(selection), *(f"--{name}-op" for name, side in zip(SIDES, sides) if side.ops)]
        if stray:
            raise UsageError(f"{stray[0]} chooses among benchmarks, and so does not go with --model.")
        return
    stray = _flags_given(network)
    for name, side in zip(SIDES, sides):
        stray += [f"--{name}-{key}" for key in ("params", "precision", "onnx") if getattr(side, key)]
        if side.is_onnx_runtime:
            stray.append(f"--{name} onnxruntime")
    if stray:
        raise UsageError(f"{stray[0]} is for a model. Name one with --model NAME_OR_FILE.")


def _flags_given(options: Options) -> list[str]:
    """Returns the flags that depart from their defaults. It compares text, as a value may be an array."""
    usual = type(options)()
    return [
        o.flag
        for o in options.declared()
        if repr(getattr(options, o.keyword)) != repr(getattr(usual, o.keyword))
    ]


def _with_default(selection: Selection, sides: tuple[Side, ...]) -> Selection:
    """Where nothing is selected, a check takes the sides' own benchmarks, or else the suite `release`."""
    if selection.op or selection.suite is not None:
        return selection
    own = [side.ops[0] for side in sides if side.ops]
    if len(own) == 1:
        raise UsageError("only one side has a benchmark. Name the other's with --op, or with its own flag.")
    if own:
        return dataclasses.replace(selection, op=own[:1])
    return selection if selection.load else dataclasses.replace(selection, suite="release")
