"""Writes a prepared case as the statements of a script, which time a step or show its values."""

from __future__ import annotations

import operator
import os
import time
from typing import Any

import numpy as np

from gluonbench.common.conditions import Conditions
from gluonbench.common.errors import Unsupported
from gluonbench.common.tensor_spec import BFLOAT16
from gluonbench.worker.arrays import members, sparse
from gluonbench.worker.runtimes import failures, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts import situation
from gluonbench.worker.scripts.script import Script
from gluonbench.worker.scripts.tracing import BREAK
from gluonbench.worker.timing.workload import Workload

_WIDTH = 100
_ARRAY = "def array(values):\n    return mx.nd.array(values, ctx=ctx, dtype=values.dtype)"
_ARRAY_FOR_BLOCKS = """\
def array(values):
    made = mx.nd.array(values, ctx=ctx, dtype=values.dtype)
    return made if mx.__version__.startswith('1.') else made.as_np_ndarray()"""
_HEADS = """\
# Made once, or backward() would allocate and fill them on the clock.
random = np.random.RandomState(0)
heads = [mx.nd.array(random.uniform(-1, 1, each.shape), ctx, each.dtype) for each in {}]"""


def of_case(work: Workload, folder: str, conditions: Conditions | None, with_real_data: bool) -> list[str]:
    """Returns the statements. Raises Unsupported if the case cannot be written out.

    Without `conditions` they end in the function `step`, which times a step, and get a trial run. With
    them they get none, since they may be meant to crash this MXNet.
    """
    work.reset()
    if BFLOAT16 in members.dtypes([work.state(), work.benchmark.inputs]):
        raise Unsupported("NumPy has no bfloat16")
    if work.fill_cache is not None or work.wait is not mx.nd.waitall:
        raise Unsupported(
            "a plain script would neither empty the cache nor wait for the GPU as this case does"
        )
    sparse.require_small_when_dense(work.state())
    try:
        statements = _written(Script(work, folder, conditions, with_real_data))
        if conditions is not None:
            return statements
        found = _outputs_of(statements, folder)
    except Unsupported:
        raise
    except Exception as error:
        failures.drain()
        raise Unsupported(f"it fails when written out: {failures.one_line(error)}") from None
    if work.output_shapes and found != list(zip(work.output_shapes, work.output_dtypes)):
        raise Unsupported("it gives other outputs when written out")
    return statements


def _written(script: Script) -> list[str]:
    work = script.work
    work.hooks.write_out(work.benchmark, script)
    statements = [f"ctx = mx.{work.ctx.device_type}({work.ctx.device_id})"]
    if work.benchmark.array_interface == "np" or (script.shows_values and script.conditions.is_numpy_mode):
        statements += ["mx.npx.set_np()", f"{_ARRAY}.as_np_ndarray()"]
    else:
        statements.append(_ARRAY_FOR_BLOCKS if script.has_block else _ARRAY)
    if script.shows_values:
        situation.add_steps(script)
    else:
        script.statements += _step(script)
    statements += script.statements
    return ["\n".join(map(_wrapped, each.split("\n"))) for each in statements]


def _step(script: Script) -> list[str]:
    work, found = script.work, []
    fed = work.fed_outputs
    outputs = "{}" if len(fed) == len(work.output_shapes) else f"[{{}}[place] for place in {fed}]"
    mode = "" if work.train_mode else "train_mode=False"
    scope = f"record({mode})" if work.recorded else "train_mode()" if work.train_mode else "predict_mode()"
    body = []
    if work.overwritten():
        names = [script.sources[id(array)] for array in work.arrays.values() if work.overwrites(array)]
        found.append(f"originals = [(each, each.copy()) for each in [{f',{BREAK}'.join(names)}]]")
        body += [
            "for each, original in originals:  # which the last step overwrote",
            "    original.copyto(each)",
        ]
    body += [
        "mx.nd.zeros(1, ctx)  # MXNet frees the last step's outputs when it runs the next operator",
        "mx.nd.waitall()",
        f"with mx.autograd.{scope}:",
        "    started = time.perf_counter()",
        "    outputs = forward()",
        "    mx.nd.waitall()",
        "    seconds = {'forward': time.perf_counter() - started}",
    ]
    if work.has_backward:
        found.append(_HEADS.format(outputs.format("forward()")))
        body += [
            "started = time.perf_counter()",
            f"mx.autograd.backward({', '.join(filter(None, [outputs.format('outputs'), 'heads', mode]))})",
            "mx.nd.waitall()",
            "seconds['backward'] = time.perf_counter() - started",
        ]
    return [*found, "\n    ".join(["def step():", *body, "return outputs, seconds"])]


def _wrapped(line: str) -> str:
    """Breaks a long line at its BREAK marks, which all lie within brackets."""
    first, *others = line.split(BREAK)
    lines, indent = [first], " " * (len(line) - len(line.lstrip()) + 4)
    for piece in others:
        if len(lines[-1]) + len(piece) < _WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return "\n".join(lines)


def _outputs_of(statements: list[str], folder: str) -> list[tuple[Any, str]]:
    """Runs the statements, and returns the shape and dtype of each output.

    They hold only our own code and literals, so running them is safe.
    """
    names: dict[str, Any] = dict(mx=mx, np=np, time=time, operator=operator)
    names["beside"] = lambda name: os.path.join(folder, name)
    with numpy_mode.kept():
        exec("\n".join(statements), names)
        return [(tuple(each.shape), np.dtype(each.dtype).name) for each in names["step"]()[0]]
