# Written by tests/write_stub.py from the declared options. Do not edit.
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from gluonbench.commands import documents
from gluonbench.commands.check import Named
from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.results.files.storage import Source
from gluonbench.worker.arrays.tensors import get_mx_ndarray
from gluonbench.worker.benchmarks.benchmark import Benchmark

__all__ = [
    "Benchmark",
    "Unsupported",
    "UsageError",
    "capacity",
    "check",
    "compare",
    "get_mx_ndarray",
    "history",
    "model",
    "profile",
    "report",
    "run",
]
__version__: str
_Path = str | os.PathLike[str]

def capacity(
    network: Any,
    input: Any = None,
    *,
    params: _Path | None = None,
    cut: str | None = None,
    batch_axis: int | None = None,
    latency: Mapping[str, Any] | None = None,
    batches: int | Sequence[int] | None = None,
    python: _Path = "current",
    with_: str | Sequence[str] | None = None,
    with_requirements: _Path | Sequence[_Path] | None = None,
    ctx: Any = "cpu",
    threads: int | None = None,
    mode: Literal["hybrid", "static"] = "hybrid",
    timeout: float | None = None,
    output: _Path | Sequence[_Path] = (),
) -> documents.Capacity:
    """Finds the batch size, processes and threads that serve a network best. The keywords are the flags."""

def check(
    baseline: Named = "current",
    candidate: Named | Sequence[Named] = "current",
    *,
    baseline_op: Any = None,
    baseline_env: Mapping[str, Any] | None = None,
    baseline_set: Mapping[str, Any] | None = None,
    baseline_mode: Literal["imperative", "hybrid", "static"] | None = None,
    baseline_threads: int | None = None,
    baseline_params: _Path | None = None,
    baseline_precision: Literal["int8", "bfloat16", "float16"] | None = None,
    baseline_onnx: _Path | None = None,
    candidate_op: Any = None,
    candidate_env: Mapping[str, Any] | None = None,
    candidate_set: Mapping[str, Any] | None = None,
    candidate_mode: Literal["imperative", "hybrid", "static"] | None = None,
    candidate_threads: int | None = None,
    candidate_params: _Path | None = None,
    candidate_precision: Literal["int8", "bfloat16", "float16"] | None = None,
    candidate_onnx: _Path | None = None,
    op: Any = None,
    suite: _Path | None = None,
    case: str | Sequence[str] | None = None,
    tag: str | Sequence[str] | None = None,
    load: _Path | Sequence[_Path] | None = None,
    preset: str | None = None,
    set: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    dtype: Any = None,
    shard: str | tuple[int, int] | None = None,
    model: Any = None,
    input: Any = None,
    params: _Path | None = None,
    cut: str | None = None,
    batch_axis: int | None = None,
    layers: bool = True,
    batch: int | None = None,
    min_top1: float | None = None,
    calibration: _Path | None = None,
    save_converted: _Path | None = None,
    with_: str | Sequence[str] | None = None,
    with_requirements: _Path | Sequence[_Path] | None = None,
    ctx: Any = "cpu",
    threads: int | None = None,
    mode: Literal["imperative", "hybrid", "static"] | None = None,
    seed: int = 0,
    warmup: int | None = None,
    runs: int | None = None,
    max_time: float | None = None,
    timeout: float | None = None,
    max_pairs: int = 24,
    values: bool = True,
    times: bool = True,
    situation: str | Sequence[str] | None = None,
    tolerance: Mapping[str, Any] | None = None,
    memory: bool = True,
    first_call: bool = False,
    pin: bool = True,
    cold_cache: bool = False,
    explain: bool = False,
    reproducer: _Path | None = None,
    reproducer_data: bool = False,
    threshold: float = 5.0,
    strict: bool = True,
    accept: _Path | None = None,
    label: str | None = None,
    output: _Path | Sequence[_Path] = (),
    resume: bool = False,
) -> documents.Check:
    """Measures two sides in turns, and judges each case.

    A side is an environment, or a class, function or block to run in this one. The candidate may be a list
    of those. The keywords are the command's flags; `values=False` is `--no-values`.
    """

def compare(
    old: Source,
    new: Source,
    *,
    memory: bool = False,
    threshold: float = 5.0,
    strict: bool = True,
    accept: _Path | None = None,
    output: _Path | Sequence[_Path] = (),
) -> documents.Check:
    """Judges two finished runs, each a result file or what `run` or `model` returned.

    That is weaker evidence than `check`, which measures in turns. The keywords are the command's flags.
    """

def history(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    threshold: float = 5.0,
    accept: _Path | None = None,
    fail_within: float | None = None,
    build: str = "git submodule update --init --recursive && cmake --build build",
    output: _Path | Sequence[_Path] = (),
) -> documents.History:
    """Reads result files, or folders of them, and finds the nights on which they changed.

    The keywords are the command's flags.
    """

def model(
    network: Any,
    input: Any = None,
    *,
    load: _Path | Sequence[_Path] | None = None,
    params: _Path | None = None,
    cut: str | None = None,
    batch_axis: int | None = None,
    layers: bool = True,
    train: bool = False,
    optimizer: str | None = None,
    tune: bool = False,
    save_suite: _Path | None = None,
    python: _Path = "current",
    with_: str | Sequence[str] | None = None,
    with_requirements: _Path | Sequence[_Path] | None = None,
    ctx: Any = "cpu",
    threads: int | None = None,
    mode: Literal["hybrid", "static"] = "hybrid",
    seed: int = 0,
    warmup: int | None = None,
    runs: int | None = None,
    max_time: float = 1.5,
    timeout: float | None = None,
    processes: int = 3,
    label: str | None = None,
    output: _Path | Sequence[_Path] = (),
    resume: bool = False,
) -> documents.Model:
    """Times a network whole, by block and by layer. The keywords are the command's flags.

    `network` is a name in Gluon's model zoo, an exported symbol file, a block, or the name of one in `load`.
    `input` maps the name of each input to a shape, an array or a .npy file; for a block, in the order of its
    arguments.
    """

def profile(
    script: str | os.PathLike[str],
    args: Sequence[Any] = (),
    *,
    save_suite: _Path | None = None,
    suite_data: bool = False,
    steps: int | None = None,
    python: _Path = "current",
    with_: str | Sequence[str] | None = None,
    with_requirements: _Path | Sequence[_Path] | None = None,
    output: _Path | Sequence[_Path] = (),
) -> documents.ScriptProfile:
    """Runs a script as it is, and times its steps and its blocks. The keywords are the command's flags.

    `args` are the script's own arguments.
    """

def report(sources: Source | Iterable[Source], *, output: _Path | Sequence[_Path] = ()) -> Any:
    """Opens a result file, or joins the shards of a run or a check. It needs no MXNet.

    It returns what the command that wrote the file returned. The keywords are the command's flags.
    """

def run(
    op: Any = None,
    *,
    suite: _Path | None = None,
    case: str | Sequence[str] | None = None,
    tag: str | Sequence[str] | None = None,
    load: _Path | Sequence[_Path] | None = None,
    preset: str | None = None,
    set: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    dtype: Any = None,
    shard: str | tuple[int, int] | None = None,
    python: _Path = "current",
    with_: str | Sequence[str] | None = None,
    with_requirements: _Path | Sequence[_Path] | None = None,
    ctx: Any = "cpu",
    threads: int | Sequence[int] | None = None,
    mode: Literal["imperative", "hybrid", "static"] | None = None,
    seed: int = 0,
    warmup: int | None = None,
    runs: int | None = None,
    max_time: float | None = None,
    timeout: float | None = None,
    processes: int = 1,
    verify: bool = False,
    situation: str | Sequence[str] | None = None,
    tolerance: Mapping[str, Any] | None = None,
    memory: bool = False,
    pin: bool = False,
    cold_cache: bool = False,
    roofline: bool = False,
    profile: bool = False,
    reproducer: _Path | None = None,
    reproducer_data: bool = False,
    label: str | None = None,
    output: _Path | Sequence[_Path] = (),
    resume: bool = False,
) -> documents.Run:
    """Measures benchmarks, given as names, globs, classes, functions or blocks.

    The keywords are the command's flags.
    """
