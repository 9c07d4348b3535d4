"""Finds the benchmark classes in a user's file, and describes and constructs any benchmark class."""

from __future__ import annotations

import functools
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
from typing import Any, Mapping

from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import plain, with_universal
from gluonbench.worker.benchmarks import adapters
from gluonbench.worker.benchmarks.benchmark import Benchmark, Described, constructing
from gluonbench.worker.runtimes import compat, failures, numpy_mode
from gluonbench.worker.timing.hooks import hooks_of, name_of

_MODES_OF_FILES: dict[str | None, numpy_mode.Mode] = {}  # a file may call npx.set_np(), for its own classes


def mode_for(cls: type[Benchmark], source: str | None) -> numpy_mode.Mode:
    """Returns the NumPy mode that a class runs in: its own, or the one that its file set on import."""
    return numpy_mode.ON if cls.array_interface == "np" else mode_of_file(source)


def mode_of_file(source: str | None) -> numpy_mode.Mode:
    return _MODES_OF_FILES.get(source, numpy_mode.current())


@functools.lru_cache(maxsize=None)
def module_of(source: str) -> Any:
    with numpy_mode.kept():
        module = _import_file(source)
        _MODES_OF_FILES[source] = numpy_mode.current()
    return module


@functools.lru_cache(maxsize=None)
def classes_in(source: str) -> dict[str, type[Benchmark]]:
    """Imports a file, and returns its benchmarks by name. Its functions and blocks are adapted."""
    module = module_of(source)
    found = [item for item in vars(module).values() if inspect.isclass(item) and issubclass(item, Benchmark)]
    classes = {name_of(cls): cls for cls in found if cls.__module__ == module.__name__}
    for name, item in vars(module).items():
        is_own = not inspect.isfunction(item) or item.__module__ == module.__name__
        if adapters.is_adaptable(item) and is_own:
            classes.setdefault(name, adapters.benchmark_of(item, name))
    return classes


def is_offered(cls: type[Benchmark]) -> bool:
    """Returns False for a private or abstract class, and for a base class with nothing to run."""
    is_empty = all(
        getattr(cls, name) is getattr(Benchmark, name)
        for name in ("__init__", "build", "forward", "run_benchmark")
    )
    return not (cls.__name__.startswith("_") or inspect.isabstract(cls) or is_empty)


def _import_file(path: str) -> Any:
    folder, stem = os.path.split(os.path.splitext(path)[0])
    parts = [] if stem == "__init__" else [stem]
    in_package = os.path.exists(os.path.join(folder, "__init__.py"))
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    if folder not in sys.path:
        sys.path.append(folder)  # for the file's neighbours; last, so that it shadows nothing
    if in_package:
        return importlib.import_module(".".join(parts))
    # The module gets a unique name, since the file may be named like one that is already imported.
    name = f"gluonbench_loaded_{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise UsageError(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Compiled here, since a cached .pyc misses an edit made within the same second.
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), vars(module))
    return module


def describe(cls: type[Benchmark], source: str | None = None) -> Description:
    """Returns a class's description without building it.

    If its constructor fails, the description holds the error, so that only this class's cases fail.
    """
    defaults, warmup, runs, error = with_universal({}), Benchmark.warmup, Benchmark.runs, None
    try:
        with constructing(describing=True), numpy_mode.kept():
            cls(**_declared_arguments(cls, {"ctx": None}, only_required=True))
    except Described as stop:
        defaults, warmup, runs = stop.args
    except (Exception, SystemExit) as raised:
        error = failures.explain(raised)[1]
    hooks = hooks_of(cls)
    return Description(
        name=name_of(cls),
        default_parameters=plain(defaults),
        source=source,
        aliases=list(hooks.aliases),
        summary=(vars(cls).get("__doc__") or "").strip().partition("\n")[0],
        smoke_parameters=dict(cls.smoke_parameters),
        warmup=warmup,
        runs=runs,
        error=error,
        is_adapted=hooks.is_adapted,
        array_interface=cls.array_interface,
        has_blocks=hooks.has_blocks,
        is_routine=hooks.is_routine,
        is_quantized=hooks.is_quantized,
        multiplies_matrices=hooks.multiplies_matrices,
        cudnn_settings=list(hooks.cudnn_settings),
        shares_memory=hooks.shares_memory,
        cached_files=list(hooks.cached_files),
        further=hooks.further_parameters(),
        variants=hooks.variants(),
    )


def construct(cls: type[Benchmark], ctx: Any, parameters: Mapping[str, Any], seed: int) -> Benchmark:
    """Returns an instance. Raises UsageError if its constructor drops the context or a parameter."""
    arguments = _declared_arguments(cls, {"ctx": ctx, "inputs": dict(parameters)})
    if parameters and "inputs" not in arguments:
        raise UsageError(f"{name_of(cls)}.__init__ takes no `inputs`, so its parameters cannot be set.")
    with constructing(seed), compat.default_context(ctx):
        benchmark = cls(**arguments)
    if benchmark.ctx != ctx:
        raise UsageError(
            f"{name_of(cls)} is built on {benchmark.ctx}, not {ctx}. Pass ctx on to super().__init__."
        )
    ignored = [key for key in parameters if key not in benchmark.__gluonbench__.overridden]
    if ignored:
        raise UsageError(
            f"{name_of(cls)} ignores {ignored[0]!r}. Pass custom_parameters=inputs to super().__init__."
        )
    return benchmark


def _declared_arguments(
    cls: type[Benchmark], arguments: dict[str, Any], only_required: bool = False
) -> dict[str, Any]:
    declared = inspect.signature(cls.__init__).parameters
    if only_required:
        required = [name for name, p in declared.items() if p.default is p.empty]
        return {name: value for name, value in arguments.items() if name in required}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in declared.values())
    return {name: value for name, value in arguments.items() if takes_any or name in declared}
