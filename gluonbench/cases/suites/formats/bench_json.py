"""Reads `bench.json`, the format of Hugging Face's webgpu-kernels collection, into entries of our own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from gluonbench.cases.suites.formats import onnx
from gluonbench.cases.suites.formats.own_format import Placed, require_few
from gluonbench.cases.suites.formats.schema import Entry, Expect, Output
from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.cases.suites.syntax.validation import Model, match_name, validated
from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.tensor_spec import parse_dtype, parse_shape, parse_spec
from gluonbench.options.values import as_data

_DISTRIBUTIONS = ("normal", "uniform", "randint")
_METRICS = ("gflops", "bandwidth")


def _shape(written: Any) -> tuple[int, ...]:
    return parse_shape(list(map(as_data, written)) if isinstance(written, list) else as_data(written))


class _Tensor(BaseModel):
    dtype: Annotated[str, BeforeValidator(lambda name: parse_dtype(folded(name)))] = "float32"
    shape: Annotated[tuple[int, ...], BeforeValidator(_shape)]
    data: dict[str, Any] | None = None
    dist: str | None = None
    seed: int | None = None
    scale: float | None = None
    min: float | None = None
    max: float | None = None


class _Metric(BaseModel, coerce_numbers_to_str=True):
    type: str
    value: str


class _Bench(BaseModel):
    primary: bool = False
    metrics: list[Any] = []


class _Case(BaseModel, coerce_numbers_to_str=True):
    name: str | None = None
    provenance: Any = None
    preset: str | None = None
    attrs: dict[str, Any] = {}
    inputs: dict[str, Any]
    outputs: dict[str, Any] = {}
    vars: dict[str, Any] = {}
    bench: dict[str, Any] = {}


class _File(BaseModel):
    op: str | None = None
    cases: list[Any] = Field(min_length=1)


def is_bench_json(data: Any) -> bool:
    cases = (
        next((v for k, v in data.items() if folded(k) == "cases"), None) if isinstance(data, dict) else None
    )
    keys = (
        [set(map(folded, case)) for case in cases[:100] if isinstance(case, dict)]
        if type(cases) is list
        else []
    )
    return any("inputs" in each for each in keys) and not any({"benchmark", "parameters"} & k for k in keys)


def read(data: Any, asked: Sequence[Any], problems: Problems) -> list[Placed]:
    """`asked` is what --op says."""
    file = _leniently(_File, data, (), problems)
    if file is None:
        raise problems.error()
    require_few(len(file.cases), problems)
    try:
        operator = _operator(file.op, asked)
    except UsageError as error:
        raise problems.stop(("op",) if file.op else (), error) from None
    entries = [_entry(operator, case, ("cases", index), problems) for index, case in enumerate(file.cases)]
    return [entry for entry in entries if entry is not None]


def _leniently(model: type[Model], data: Any, place: Place, problems: Problems) -> Model | None:
    """Files of this format carry keys that mean nothing here."""
    return validated(model, data, place, problems, ignore_unknown=True)


def _operator(stated: str | None, asked: Sequence[Any]) -> str:
    named = {onnx.find_operator(str(name)) for name in [*filter(None, [stated]), *asked]}
    if not named:
        raise UsageError(f"it names no operator. Pass --op with one of {', '.join(onnx.OPERATORS)}.")
    if len(named) > 1:
        raise UsageError(f"a bench.json file is of one operator, not {' and '.join(sorted(named))}.")
    return named.pop()


def _entry(operator: str, data: Any, place: Place, problems: Problems) -> Placed | None:
    before = len(problems)
    case = _leniently(_Case, data, place, problems)
    if case is None:
        return None
    inputs = _specs(case.inputs, (*place, "inputs"), problems)
    outputs = _specs(case.outputs, (*place, "outputs"), problems)
    bench = _leniently(_Bench, case.bench, (*place, "bench"), problems) or _Bench()
    metrics, moved = {}, {("expect",): (*place, "outputs"), ("parameters",): (*place, "inputs")}
    for index, written in enumerate(bench.metrics):
        within = (*place, "bench", "metrics", index)
        if metric := _leniently(_Metric, written, within, problems):
            with problems.at((*within, "type")):
                kind = match_name("type of metric", metric.type, _METRICS)
                if kind in metrics:
                    raise UsageError(f"there are two metrics of the type {kind!r}. Keep one.")
                metrics[kind], moved["metrics", kind] = metric.value, (*within, "value")  # type: ignore[index]
    attributes = onnx.attributes(operator, case.attrs, (*place, "attrs"), problems)
    is_whole = len(inputs) == len(case.inputs) and len(attributes) == len(case.attrs)
    mapped = onnx.convolution(operator, inputs, attributes, place, problems) if is_whole else None
    if mapped is None or len(problems) > before:
        return None
    entry = Entry(
        name=case.name,
        benchmark=mapped[0],
        parameters=mapped[1],
        preset=[case.preset] if case.preset else [],
        expect=Expect(outputs=[Output(shape=list(o["shape"]), dtype=o["dtype"]) for o in outputs.values()]),
        metrics=metrics,
        provenance=case.provenance,
        primary=bench.primary,
    )
    shapes = {name: spec["shape"] for name, spec in {**inputs, **outputs}.items()}
    names = {"args": {key: as_data(value) for key, value in case.vars.items()}, "shapes": shapes}
    return Placed(entry, place, moved=moved, literal=True, metric_names=names)  # type: ignore[arg-type]


def _specs(tensors: dict[str, Any], place: Place, problems: Problems) -> dict[str, dict[str, Any]]:
    found = {}
    for name, data in tensors.items():
        if tensor := _leniently(_Tensor, data, (*place, name), problems):
            with problems.at((*place, name)):
                spec = {"shape": tensor.shape, "dtype": tensor.dtype, **_values(tensor)}
                parse_spec(spec)
                found[name] = spec
    return found


def _values(tensor: _Tensor) -> dict[str, Any]:
    if tensor.data is not None:
        said = {folded(key): value for key, value in tensor.data.items()}
        if folded(said.get("kind")) != "constant":
            raise unknown("kind of data", said.get("kind"), ["constant"])
        if tensor.dist or said.get("value") is None:
            raise UsageError("constant `data` takes a `value`, and no `dist` beside it.")
        return {"constant": as_data(said["value"])}
    settings = {"seed": tensor.seed, "scale": tensor.scale, "low": tensor.min, "high": tensor.max}
    if tensor.dist is not None:
        settings["distribution"] = match_name("distribution", tensor.dist, _DISTRIBUTIONS)  # type: ignore[assignment]
    return {key: value for key, value in settings.items() if value is not None}
