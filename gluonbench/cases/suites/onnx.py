"""Maps ONNX's Conv and DeformConv onto MXNet's operators. The layouts of all their tensors agree."""

from __future__ import annotations

import math
from typing import Any

from gluonbench.cases.suites.syntax.problems import brief, folded
from gluonbench.cases.suites.syntax.schema import Keys, match_name
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.options.values import parse_if_text

# For each operator, MXNet's name for each of its inputs.
_CONV_INPUTS = {"x": "data", "w": "weight", "b": "bias", "bias": "bias"}
INPUTS = {"Conv": _CONV_INPUTS, "DeformConv": {**_CONV_INPUTS, "offset": "offset", "mask": "mask"}}
_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def find_operator(name: str) -> str:
    for operator in INPUTS:
        if folded(name).removeprefix("ai.onnx.") == operator.lower():
            return operator
    hint = did_you_mean(name, INPUTS)
    raise UsageError(f"cannot map the operator {name!r} onto MXNet.{hint} Known: {', '.join(INPUTS)}.")


def attribute_keys(operator: str) -> Keys:
    """Returns the schema of the attributes that can be mapped."""
    schemas: dict[str, Any] = dict.fromkeys(("strides", "dilations", "kernel_shape"), _numbers)
    schemas.update(group=_group, pads=lambda value: _numbers(value, least=0))
    if operator == "Conv":
        schemas["auto_pad"] = lambda value: match_name("auto_pad", value, _AUTO_PADS)
    else:
        schemas["offset_group"] = _group
    return Keys(schemas, noun=f"{operator} attribute")


def _numbers(written: Any, least: int = 1) -> tuple[int, ...]:
    value = parse_if_text(written)
    items = list(map(parse_if_text, value)) if isinstance(value, list) else [value]
    if not all(type(item) in (int, float) and least <= item < 2**31 and item % 1 == 0 for item in items):
        raise UsageError(f"expected whole numbers of at least {least}, not {brief(value)}.")
    return tuple(map(int, items))


def _group(written: Any) -> int:
    numbers = _numbers(written)
    if len(numbers) != 1:
        raise UsageError(f"expected one number, not {brief(written)}.")
    return numbers[0]


def convolution(
    operator: str, inputs: dict[str, dict[str, Any]], attrs: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """Returns the benchmark and the parameters for an operator with these tensor specs and attributes."""
    tensors = {INPUTS[operator][name]: spec for name, spec in inputs.items()}
    if len(tensors) < len(inputs):
        raise UsageError("the bias is given twice. Keep one.")
    is_deformable = operator == "DeformConv"
    for name in ("x", "w", "offset") if is_deformable else ("x", "w"):
        if name not in inputs:
            raise UsageError(f"{operator} needs the input {name!r}.")
    data, weight = tensors["data"]["shape"], tensors["weight"]["shape"]
    if len(data) != len(weight) or len(data) not in ((4,) if is_deformable else (3, 4, 5)):
        ranks = "4" if is_deformable else "3, 4 or 5"
        raise UsageError(f"MXNet's {operator} takes x and w of {ranks} dimensions, not {data} and {weight}.")
    dtypes = {spec["dtype"] for spec in tensors.values()}
    if len(dtypes) > 1:
        raise UsageError(f"MXNet needs one dtype for all inputs, not {' and '.join(sorted(dtypes))}.")
    parameters = {**_window(data[2:], weight[2:], attrs), "num_filter": weight[0]}
    parameters.update(num_group=attrs.get("group", 1), no_bias="bias" not in tensors, dtype=dtypes.pop())
    if is_deformable:
        parameters["num_deformable_group"] = attrs.get("offset_group", 1)
    for name, needed in _shapes(data, parameters).items():
        if name in tensors and tensors[name]["shape"] != needed:
            raise UsageError(
                f"the {name} has the shape {tensors[name]['shape']}, and the rest needs {needed}."
            )
    # The dtype stays out of the specs, so that --dtype reaches every tensor.
    parameters.update(
        {name: {k: v for k, v in spec.items() if k != "dtype"} for name, spec in tensors.items()}
    )
    if not is_deformable:
        return "nd.Convolution", parameters
    if "mask" in tensors:
        return "nd.contrib.ModulatedDeformableConvolution", parameters
    return "nd.contrib.DeformableConvolution", parameters


def _window(sides: tuple[int, ...], kernel: tuple[int, ...], attrs: dict[str, Any]) -> dict[str, Any]:
    """Returns MXNet's kernel, stride, dilate and pad."""
    axes = len(sides)
    for name, length in (("strides", axes), ("dilations", axes), ("pads", 2 * axes)):
        if name in attrs and len(attrs[name]) != length:
            raise UsageError(
                f"{name} needs {length} numbers for {axes} spatial axes, not {list(attrs[name])}."
            )
    if attrs.get("kernel_shape", kernel) != kernel:
        raise UsageError(f"kernel_shape is {attrs['kernel_shape']}, but the kernel of w is {kernel}.")
    stride, dilate = attrs.get("strides", (1,) * axes), attrs.get("dilations", (1,) * axes)
    pads, auto_pad = attrs.get("pads", (0,) * 2 * axes), attrs.get("auto_pad", "NOTSET")
    if auto_pad != "NOTSET" and any(pads):
        raise UsageError(f"give either pads or auto_pad={auto_pad}.")
    if auto_pad.startswith("SAME"):
        totals = [
            max(0, (math.ceil(side / step) - 1) * step + (size - 1) * spacing + 1 - side)
            for side, size, step, spacing in zip(sides, kernel, stride, dilate)
        ]
        pads = (*(total // 2 for total in totals), *(total - total // 2 for total in totals))
    if pads[:axes] != pads[axes:]:
        said = f"pads {list(pads)}" if auto_pad == "NOTSET" else f"auto_pad={auto_pad} at these sizes"
        raise UsageError(f"cannot map {said}: MXNet pads both ends of an axis alike.")
    return {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pads[:axes]}


def _shapes(data: tuple[int, ...], parameters: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    """Returns the shapes that the other inputs must have."""
    kernel, filters, groups = parameters["kernel"], parameters["num_filter"], parameters["num_group"]
    offset_groups = parameters.get("num_deformable_group", 1)
    for name, count, parts in (
        ("group", data[1], groups),
        ("group", filters, groups),
        ("offset_group", data[1], offset_groups),
    ):
        if count % parts:
            raise UsageError(f"{name}={parts} does not divide {count} channels.")
    window = zip(data[2:], kernel, parameters["stride"], parameters["dilate"], parameters["pad"])
    out = [
        (side + 2 * pad - (size - 1) * spacing - 1) // step + 1 for side, size, step, spacing, pad in window
    ]
    if min(out) < 1:
        raise UsageError(f"the kernel {kernel} does not fit into x of the shape {data}.")
    points = offset_groups * math.prod(kernel)
    return {
        "weight": (filters, data[1] // groups, *kernel),
        "bias": (filters,),
        "offset": (data[0], 2 * points, *out),
        "mask": (data[0], points, *out),
    }
