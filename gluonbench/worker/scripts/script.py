"""The part of a script that makes a case's arrays and defines `forward`. A benchmark's hooks fill it."""

from __future__ import annotations

import contextlib
import hashlib
import keyword
import os
import re
import tempfile
from typing import Any, Callable, Iterable, Sequence

import numpy as np

from gluonbench.common.conditions import Conditions
from gluonbench.common.sizes import size
from gluonbench.common.tensor_spec import value_range
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import is_float, sample, seed_of
from gluonbench.worker.arrays.tensors import Drawing
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.scripts.tracing import Trace, source_of, value_of
from gluonbench.worker.timing.workload import Workload

# Names that a script uses itself, and that an array therefore cannot have.
_RESERVED = re.compile(
    "array|beside|block|ctx|forward|graph|heads|originals|random|step|values|mx|np|operator|os"
    "|resource|sys|time|each|first|found|name|numbers|phase|place|size|steps|until|warm"
    "|calls|convolved|ctypes|fused|outputs|parameters|write"
)


class Script:
    """A script under construction. Two sides' scripts are compared statement by statement."""

    def __init__(
        self, work: Workload, folder: str, conditions: Conditions | None, with_real_data: bool
    ) -> None:
        """With `conditions` it shows the values of a step under them, and without it is timed."""
        self.work, self.folder, self.with_real_data = work, folder, with_real_data
        self.shows_values, self.conditions = conditions is not None, conditions or Conditions()
        self.grad_req = "add" if self.conditions.adds else work.grad_req or "write"
        self.drawings = list(work.benchmark.__gluonbench__.drawings)
        self.inputs: dict[str, Any] = {}  # the arrays that `arguments` has made, by their names here
        self.statements: list[str] = []
        self.sources: dict[int, str] = {}  # the expression for each of the case's arrays, by its id
        self.has_block = False

    def arguments(self) -> list[Any]:
        """Adds statements that make the case's arrays. Returns their names, nested as in the benchmark."""
        names = []
        for name, held in members.arguments(self.work.benchmark).items():
            if _RESERVED.fullmatch(name) or keyword.iskeyword(name):
                name += "_"
            for index, array in enumerate(members.flatten(held)):
                source = f"{name}_{index}" if isinstance(held, list) else name
                self.inputs[source], self.sources[id(array)] = array, source
                self.add_array(source, array)
            names.append(members.map_arrays(held, lambda array: self.sources[id(array)]))
        return names

    def add_array(self, name: str, array: Any) -> None:
        storage = "" if array.stype == "default" else f".tostype({array.stype!r})"
        self.statements.append(self.with_values(f"{name} = array({{}}){storage}", array.asnumpy()))
        if array.grad is not None:
            arguments = [] if self.grad_req == "write" else [f"grad_req={self.grad_req!r}"]
            arguments += [] if array.grad.stype == array.stype else [f"stype={array.grad.stype!r}"]
            self.statements.append(f"{name}.attach_grad({', '.join(arguments)})")

    def with_values(
        self, template: str, values: Any, change: Callable[[Any, Drawing], Any] | None = None
    ) -> str:
        """Fills `template` with code that gives exactly `values`: by drawing them again, or from a file.

        `change` is what was done to them after they were drawn.
        """
        for drawing in self.drawings:
            if drawing.spec.shape == values.shape:
                with contextlib.suppress(Exception):  # a transform may do what cannot be traced
                    trace = Trace()
                    drawn = change(_drawn(trace, drawing), drawing) if change else _drawn(trace, drawing)
                    if value_of(drawn).tobytes() == values.tobytes():
                        return "\n".join(trace.statements(template.format(source_of(drawn))))
        return template.format(f"np.load({self.file('.npy', lambda path: np.save(path, values))})")

    def file(self, ending: str, write: Callable[[str], None]) -> str:
        """Writes a data file, and returns an expression for its path.

        The file is named by its contents, so that sides and cases can share it.
        """
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            draft = os.path.join(scratch, f"draft{ending}")
            write(draft)
            with open(draft, "rb") as file:
                name = f"data-{hashlib.sha256(file.read()).hexdigest()[:10]}{ending}"
            os.replace(draft, os.path.join(self.folder, name))
        return f"beside({name!r})"

    def stand_ins(self, trace: Trace) -> list[Any]:
        """Returns the case's arrays, wrapped so that `trace` records what is done with them."""
        held = members.arguments(self.work.benchmark).values()
        return [
            members.map_arrays(each, lambda array: trace.named(array, self.sources[id(array)]))
            for each in held
        ]

    def forward(self, trace: Trace, call: Callable[[], Any]) -> None:
        """Adds the function `forward`, which does what `call` does to stand-ins and returns a flat list."""
        with compat.default_context(self.work.ctx), self.work.forward_scope():
            outputs = _flat(call())
        arguments = ", ".join(self.inputs if self.shows_values else ())
        self.function(f"forward({arguments})", trace.statements(f"return {source_of(outputs)}"))

    def in_graph(self, function: Callable[..., Any], inputs: Iterable[Any], copy: Callable[..., Any]) -> Any:
        """Calls an operator on stand-ins, between the copies that the conditions put around it."""
        outputs = function(*(map(copy, inputs) if self.conditions.is_preceded else inputs))
        if not self.conditions.is_followed:
            return outputs
        made = value_of(outputs)
        is_several = isinstance(made, (list, tuple)) or (isinstance(made, mx.sym.Symbol) and len(made) > 1)
        return [copy(each) for each in outputs] if is_several else copy(outputs)

    def function(self, signature: str, body: Sequence[str]) -> None:
        self.statements.append("\n    ".join([f"def {signature}:", *body]))


def _flat(outputs: Any) -> list[Any]:
    if isinstance(value_of(outputs), (list, tuple)):
        return [found for each in outputs for found in _flat(each)]
    return [outputs]


def _drawn(trace: Trace, drawing: Drawing) -> Any:
    """Draws the values as `random_values.draw` does, and records that in `trace`."""
    spec, numpy = drawing.spec, trace.named(np, "np")
    shape, dtype = spec.shape or (), spec.dtype or "float32"
    is_random = spec.constant is None or spec.sparsity
    random: Any = numpy.random.RandomState(seed_of(*drawing.key)) if is_random else None
    if spec.constant is not None:
        values = numpy.full(shape, spec.constant)
    elif spec.distribution == "distinct":
        (low, high), values = value_range(spec), random.permutation(size(shape)).reshape(shape)
        values = low + (values + 0.5) * ((high - low) / size(shape)) if is_float(dtype) else values
    else:
        values = sample(spec, shape, dtype, random)
    if spec.sparsity:
        values = values * (random.random_sample(shape) >= spec.sparsity)
    values = values.astype(dtype)
    return drawing.transform(values).astype(dtype) if drawing.transform else values
