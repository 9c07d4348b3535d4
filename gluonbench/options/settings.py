"""The options that say where and how cases are measured, and how they are judged."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import MODES
from gluonbench.common.tensor_spec import FLOATS
from gluonbench.common.validation import require_among, require_count, require_positive
from gluonbench.options.declaration import Kind, Options, listed, option
from gluonbench.options.values import integer, number, parse_value

DEFAULT_THRESHOLD = 5.0  # percent
MOST_PAIRS = 24
DEFAULT_MAX_TIME_S = 3.0
SMOKE_MAX_TIME_S = 0.25  # such small calls are mostly overhead, and not worth pinning down
MODEL_MAX_TIME_S = 1.5  # in each process; the percentiles of the whole need many samples
ENV_FORMS = "current, an interpreter, a virtual environment, a built source tree, a wheel or a requirement"
_LEAST_MAX_PAIRS = 5  # fewer pairs could never confirm a finding
_MEASURING, _JUDGING = "run check model", "check compare"
_WITH_AN_MXNET = f"{_MEASURING} profile capacity list doctor"


def count(least: int, optional: bool = True) -> dict[str, Any]:
    """Returns the arguments of `option` for a whole number."""

    def read(name: str, value: Any) -> Any:
        require_count(name, value, least, optional)
        return value

    return dict(read=read, parse=integer, metavar="N")


def _positive(metavar: str, parse: Callable[[str], float] = number, optional: bool = True) -> dict[str, Any]:
    def read(name: str, value: Any) -> Any:
        require_positive(name, value, optional)
        return value

    return dict(read=read, parse=parse, metavar=metavar)


def percent(text: str) -> float:
    return number(text.strip().removesuffix("%"))


def _device(name: str, ctx: Any) -> str:
    """Returns the usual spelling of a device. An mx.Context is taken too, since it prints as `gpu(0)`."""
    found = re.fullmatch(r"(cpu|gpu)(?::(\d+)|\((\d+)\))?", str(ctx).strip().lower())
    if not found:
        raise UsageError(f"unknown device {str(ctx)!r}. Give cpu, cpu:N, gpu or gpu:N.")
    index = int(found[2] or found[3] or 0)
    return f"{found[1]}:{index}" if index else found[1]


def _seed(name: str, seed: Any) -> Any:
    require_count(name, seed, least=0, optional=False)
    if seed >= 2**31:
        raise UsageError(f"seed must be below {2**31}.")
    return seed


def _tolerances(name: str, given: Any) -> dict[str, float]:
    for dtype, tolerance in (given or {}).items():
        require_among("dtype for a tolerance", dtype, (*FLOATS, "int8"))
        require_positive(name, tolerance)
    return dict(given or {})


@dataclass(frozen=True)
class Settings(Options):
    # These have no kind, since the result file records their effect in `environment`.
    python: Any = option(
        "current",
        f"the MXNet to measure: {ENV_FORMS} (default: current)",
        "run model profile capacity list doctor",
        "where",
        metavar="ENV",
    )
    with_: list[str] = option(
        None,
        "add these packages to the environments that gluonbench builds",
        _WITH_AN_MXNET,
        "where",
        read=listed,
        metavar="REQUIREMENT",
        many=True,
    )
    with_requirements: list[Any] = option(
        None,
        "add the packages in these files",
        _WITH_AN_MXNET,
        "where",
        read=listed,
        metavar="FILE",
        many=True,
    )
    ctx: str = option(
        "cpu",
        "the device: cpu, cpu:N, gpu or gpu:N (default: cpu)",
        f"{_MEASURING} capacity doctor",
        "where",
        read=_device,
        metavar="DEVICE",
    )
    threads: int | None = option(
        None,
        "the number of threads (default: MXNet's own choice)",
        f"{_MEASURING} capacity",
        "where",
        **count(1),
        differs_in={
            "capacity": dict(help="try only this number of threads in each process"),
            "run": dict(help="the number of threads; several numbers give a row each", many=True),
        },
    )

    mode: str | None = option(
        None,
        "whether to hybridize; static also allocates statically (default: imperative)",
        f"{_MEASURING} capacity",
        "where",
        Kind.MEASUREMENT,
        choices=MODES,
        differs_in={
            name: dict(
                default="hybrid", help="static also allocates statically (default: hybrid)", choices=MODES[1:]
            )
            for name in ("model", "capacity")
        },
    )
    seed: int = option(
        0,
        "the seed of random inputs and weights (default: 0)",
        _MEASURING,
        "how",
        Kind.MEASUREMENT,
        _seed,
        parse=integer,
        metavar="N",
    )
    warmup: int | None = option(
        None, "make exactly this many calls before timing", _MEASURING, "how", Kind.MEASUREMENT, **count(0)
    )
    runs: int | None = option(
        None, "time exactly this many calls in each process", _MEASURING, "how", Kind.MEASUREMENT, **count(1)
    )
    max_time: float | None = option(
        None,
        "seconds to spend on a case (default: 3, or 0.25 with --preset smoke)",
        _MEASURING,
        "how",
        Kind.EFFORT,
        **_positive("S"),
        differs_in={
            "check": dict(
                help="seconds to spend on a case, on average (default: 3, or 15 on a busy machine)"
            ),
            "model": dict(
                default=MODEL_MAX_TIME_S,
                help="seconds to spend on the whole model in each process (default: 1.5)",
            ),
        },
        is_repeated=False,
    )
    timeout: float | None = option(
        None,
        "give up on a case after this many seconds",
        f"{_MEASURING} capacity",
        "how",
        Kind.EFFORT,
        **_positive("S"),
    )
    processes: int = option(
        1,
        "repeat every case in N processes (default: 1)",
        "run model",
        "how",
        Kind.EFFORT,
        **count(1, optional=False),
        differs_in={"model": dict(default=3, help="repeat every case in N processes (default: 3)")},
    )
    max_pairs: int = option(
        MOST_PAIRS,
        f"leave a case open after this many pairs of processes (default: {MOST_PAIRS})",
        "check",
        "how",
        Kind.EFFORT,
        **count(_LEAST_MAX_PAIRS, optional=False),
    )
    verify: bool = option(False, "check outputs and gradients against NumPy", "run", "how", Kind.MEASUREMENT)
    values: bool = option(
        True,
        "do not compare outputs or gradients, and leave out the untimed cases",
        "check",
        "how",
        Kind.MEASUREMENT,
    )
    times: bool = option(
        True, "compare all but the times, which needs no quiet machine", "check", "how", Kind.MEASUREMENT
    )
    situation: list[str] | None = option(
        None,
        "check values only in these situations, such as plain or add; globs work",
        "run check",
        "how",
        Kind.MEASUREMENT,
        lambda name, given: listed(name, given) or None,
        metavar="NAME",
        many=True,
    )
    tolerance: dict[str, float] = option(
        None,
        "allow this relative error in outputs of this dtype",
        "run check",
        "how",
        Kind.MEASUREMENT,
        _tolerances,
        metavar="DTYPE=ERROR",
        parse=parse_value,
        example="float32=1e-2",
    )
    memory: bool = option(
        False,
        "measure peak memory, and its growth from call to call",
        "run check compare",
        "how",
        Kind.MEASUREMENT,
        differs_in={
            "check": dict(
                default=True,
                help="compare peak memory and look for leaks (default), or leave both out",
                has_both_flags=True,
            ),
            "compare": dict(help="also compare peak memory, and look for leaks"),
        },
    )
    first_call: bool = option(
        False, "also compare the time of each case's first call", "check", "how", Kind.MEASUREMENT
    )
    pin: bool = option(
        False,
        "hold a case with one thread to one core, which makes its times steadier",
        "run check",
        "how",
        Kind.MEASUREMENT,
        # A check pins both sides alike, so the ratio stays the same, and a resume may change the setting.
        differs_in={"check": dict(default=True, help="do not hold both sides to one core", kind=Kind.EFFORT)},
    )
    cold_cache: bool = option(
        False, "empty the processor's or GPU's cache before each call", "run check", "how", Kind.MEASUREMENT
    )
    roofline: bool = option(
        False, "compare each case with the machine's peak arithmetic and bandwidth", "run", "how"
    )
    profile: bool = option(False, "show each case's operators and kernels", "run", "looking deeper")
    explain: bool = option(
        False,
        "look for the cause and the remedy of each finding",
        "check",
        "looking deeper",
        is_repeated=False,
    )
    reproducer: Any = option(
        None,
        "write a script in plain MXNet for each case",
        "run check",
        "looking deeper",
        metavar="DIR",
        differs_in={"check": dict(help="write a script and a bug report for each finding")},
        is_repeated=False,
    )
    reproducer_data: bool = option(
        False,
        "copy your real weights and samples there too, in place of random ones",
        "run check",
        "looking deeper",
        is_repeated=False,
    )

    threshold: float = option(
        DEFAULT_THRESHOLD,
        "ignore changes below this percentage (default: 5)",
        f"{_JUDGING} history",
        "verdict",
        Kind.JUDGEMENT,
        **_positive("PERCENT", percent, optional=False),
    )
    strict: bool = option(
        True,
        "exit with 1 if a case could not be decided (default), or only on a finding",
        _JUDGING,
        "verdict",
        Kind.JUDGEMENT,
        has_both_flags=True,
        is_repeated=False,
    )
    accept: Any = option(
        None,
        "let the known changes in this YAML file pass",
        f"{_JUDGING} history",
        "verdict",
        metavar="FILE",
        is_repeated=False,
    )
    fail_within: float | None = option(
        None,
        "exit with 1 if a case broke or got slower within this many days of the newest file",
        "history",
        "verdict",
        Kind.JUDGEMENT,
        **_positive("DAYS"),
    )
    build: str = option(
        "git submodule update --init --recursive && cmake --build build",
        "the shell command that builds your tree, for git bisect (default: update submodules, then cmake)",
        "history",
        "output",
        metavar="COMMAND",
    )
    label: str | None = option(
        None,
        "a name for what was measured, such as a commit, which `history` shows",
        _MEASURING,
        "output",
        read=lambda name, text: None if text is None else str(text),
        metavar="TEXT",
        is_repeated=False,
    )

    def record(self, command: str) -> dict[str, Any]:
        """Returns the settings that a result file keeps."""
        return {each.keyword: getattr(self, each.keyword) for each in self.declared(command) if each.kind}
