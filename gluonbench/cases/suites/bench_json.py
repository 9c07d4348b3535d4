"""Reads the entries of a `bench.json`, the format of Hugging Face's webgpu-kernels collection."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gluonbench.cases.suites import onnx
from gluonbench.cases.suites.entry import Entry, require_few, words
from gluonbench.cases.suites.syntax import schema
from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.cases.suites.syntax.schema import INVALID, Keys, anything, checked, match_name, text
from gluonbench.common.errors import UsageError
from gluonbench.common.tensor_spec import parse_dtype, parse_shape, parse_spec
from gluonbench.options.values import parse_if_text, parse_number

_SPEC_KEYS = {"dist": "distribution", "min": "low", "max": "high"}  # where a tensor spec has other names


def _keys(*required: str, **schemas: Any) -> Keys:
    """Returns a schema that ignores other keys, since these files carry many that mean nothing here."""
    return Keys(schemas, required, ignores_unknown=True)


def _one_of(what: str, *names: str) -> Any:
    return lambda name: match_name(what, name, names)


def _shape(written: Any) -> tuple[int, ...]:
    sides = list(map(parse_if_text, written)) if isinstance(written, list) else parse_if_text(written)
    return parse_shape(sides)


def _seed(written: Any) -> int:
    seed = parse_number(str(written), is_whole=True)
    if seed % 1 != 0:
        raise UsageError(f"expected a whole number, not {written!r}.")
    return int(seed)


_TENSOR = _keys(
    "shape",
    shape=_shape,
    dtype=lambda name: parse_dtype(folded(name)),
    data=_keys("kind", "value", kind=_one_of("kind of data", "constant"), value=schema.number),
    dist=_one_of("distribution", "normal", "uniform", "randint"),
    seed=_seed,
    **dict.fromkeys(("scale", "min", "max"), schema.number),
)
_METRIC = _keys("type", "value", type=_one_of("type of metric", "gflops", "bandwidth"), value=text)
_FILE = _keys("cases", op=text, cases=schema.filled_list)


def _case_keys(operator: str) -> Keys:
    return _keys(
        "inputs",
        name=text,
        provenance=anything,
        preset=words,
        attrs=onnx.attribute_keys(operator),
        inputs=Keys(dict.fromkeys(onnx.INPUTS[operator], _TENSOR), noun=f"{operator} input"),
        outputs={str: _TENSOR},
        vars={str: parse_if_text},
        bench=_keys(primary=schema.truth, metrics=[_METRIC]),
    )


def is_bench_json(data: Any) -> bool:
    cases = {folded(k): v for k, v in data.items()}.get("cases") if isinstance(data, dict) else None
    if not isinstance(cases, list):
        return False
    keys = {folded(key) for case in cases[:100] if isinstance(case, dict) for key in case}
    return "inputs" in keys and not {"benchmark", "parameters"} & keys


def read(data: Any, asked: Sequence[Any], problems: Problems) -> list[Entry]:
    """`asked` holds the names that were passed to --op."""
    file = checked(_FILE, data, (), problems)
    if file is INVALID:
        raise problems.error()
    require_few(len(file["cases"]), problems)
    try:
        operator = _operator(file.get("op"), asked)
    except UsageError as error:
        raise problems.stop(("op",) if file.get("op") else (), error) from None
    keys, entries = _case_keys(operator), []
    for index, written in enumerate(file["cases"]):
        before, place = len(problems), ("cases", index)
        case = checked(keys, written, place, problems)
        if len(problems) == before:
            with problems.at(place):
                entries.append(_entry(operator, case, written, place))
    return entries


def _operator(stated: str | None, asked: Sequence[Any]) -> str:
    named = {onnx.find_operator(str(name)) for name in [*filter(None, [stated]), *asked]}
    if not named:
        raise UsageError(f"it names no operator. Pass --op with one of {', '.join(onnx.INPUTS)}.")
    if len(named) > 1:
        raise UsageError(f"a bench.json file is of one operator, not {' and '.join(sorted(named))}.")
    return named.pop()


def _entry(operator: str, case: dict[str, Any], written: dict[str, Any], place: Place) -> Entry:
    inputs = {name: _spec(name, tensor) for name, tensor in case["inputs"].items()}
    outputs = {name: _spec(name, tensor) for name, tensor in case.get("outputs", {}).items()}
    benchmark, parameters = onnx.convolution(operator, inputs, case.get("attrs", {}))
    bench, metrics = case.get("bench", {}), {}
    moved: dict[Place, Place] = {("expect",): (*place, "outputs"), ("parameters",): (*place, "inputs")}
    for index, metric in enumerate(bench.get("metrics", [])):
        if metric["type"] in metrics:
            raise UsageError(f"there are two metrics of the type {metric['type']!r}. Keep one.")
        metrics[metric["type"]] = metric["value"]
        moved["metrics", metric["type"]] = (*place, "bench", "metrics", index, "value")
    # A metric names an input as the file spells it, such as `shapes.W`.
    spelled = next(value for key, value in written.items() if folded(key) == "inputs")
    tensors = {name: inputs[folded(name)] for name in spelled if folded(name) in inputs} | outputs
    return Entry(
        place,
        moved,
        is_literal=True,
        metric_names={"args": case.get("vars", {}), "shapes": {k: v["shape"] for k, v in tensors.items()}},
        name=case.get("name"),
        benchmark=benchmark,
        parameters=parameters,
        preset=case.get("preset", []),
        expect={"outputs": list(outputs.values())},
        metrics=metrics,
        provenance=case.get("provenance"),
        primary=bench.get("primary", False),
    )


def _spec(name: str, tensor: dict[str, Any]) -> dict[str, Any]:
    if "data" not in tensor:
        spec = {_SPEC_KEYS.get(key, key): value for key, value in tensor.items()}
    elif "dist" in tensor:
        raise UsageError(f"{name} has constant `data`, so it takes no `dist`.")
    else:
        spec = {"shape": tensor["shape"], "constant": tensor["data"]["value"]}
    try:
        parse_spec(spec)
    except UsageError as error:
        raise UsageError(f"in {name}, {error}") from None
    return {**spec, "dtype": tensor.get("dtype", "float32")}
