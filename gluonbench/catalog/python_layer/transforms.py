"""The vision transforms, each on one image."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from gluonbench.catalog.builders.block import Block, block
from gluonbench.catalog.builders.routine import find_class
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.row import Tensor
from gluonbench.worker.runtimes.refusals import Refusal

_BYTES = Tensor((256, 256, 3), (20, 24, 3), integers(0, 256), dtype="uint8")
# Floats, since builds may round an interpolated byte either way.
_PIXELS = Tensor((256, 256, 3), (20, 24, 3), {"low": 0, "high": 255})
_CHANNELS_FIRST = Tensor((3, 224, 224), (3, 20, 24), {"low": 0, "high": 1})
_FEW_PIXELS = dataclasses.replace(_PIXELS, smoke=(6, 8, 3))
# It grows brighter towards one corner. Of noise, every crop would look alike.
_SLOPE = dataclasses.replace(_PIXELS, transform=lambda pixels: np.sort(np.sort(pixels, axis=-2), axis=-3))
_OUR_OPTIONS = {"out_dtype", "crop", "draws"}
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class _Transform(Block):
    """A block outside the packages that `find_block` knows. Its arguments are among its row's options."""

    def _attributes(self) -> dict[str, Any]:
        arguments = [key for key in self._row.options if key not in _OUR_OPTIONS]
        return {key: self.inputs[key] for key in arguments if self.inputs[key] is not None}

    def _make(self, find_block: Callable[[str], Any]) -> Any:
        """Calls the row's `make` with the module `transforms`, and with the arguments that are `given`."""
        given = self._attributes()
        find_class(f"gluon.data.vision.{self._row.name}", given)
        return self._ask(self._row.make, transforms=find_block("data.vision").transforms, given=given)


def _transform(
    name: str,
    image: Tensor,
    arguments: Mapping[str, Any] | None = None,
    variants: Sequence[Mapping[str, Any]] = (),
    **fields: Any,
) -> Any:
    """Returns a transform's benchmark. An argument that only a variant names is left to MXNet's default."""
    unset = {key: None for variant in variants for key in variant if key != "data"}
    fields.setdefault("make", lambda transforms, given: getattr(transforms, name)(**given))
    return block(
        f"transforms.{name}",
        {"data": image},
        base=_Transform,
        options={**unset, **(arguments or {})},
        variants=variants,
        backward=False,
        refusals=[Refusal("opencv image mat doesn't support fp16", "OpenCV has no float16")],
        bytes=lambda: None,  # many read only a part of the image, or at times none of it
        **fields,
    )


def _random(name: str, image: Tensor, arguments: Any = None, draws: int = 32, **fields: Any) -> Any:
    """Returns a random transform's benchmark. A call transforms the image `draws` times.

    A transform draws only a few numbers for a whole image, so a check needs many results to judge them by.
    """
    return _transform(
        name,
        image,
        {**(arguments or {}), "draws": 1},
        smoke={**fields.pop("smoke", {}), "draws": draws},
        call=lambda transform, data, draws: [transform(data) for _ in range(draws)],
        comparable=_effects,
        **fields,
    )


def _effects(outputs: list[Any], data: Any) -> list[Any]:
    """Returns what each draw did to the image, and the largest result, which shows what a flip mirrors."""
    results = np.stack(outputs)
    return [
        results - data.astype(results.dtype) if outputs[0].shape == data.shape else results,
        results.max(0),
    ]


def _certain(p: float | None, draws: int, never: Any, always: Any) -> list[Any] | None:
    """Returns the results of a transform that is applied with the probability `p`, if that is 0 or 1."""
    return [always if p else never] * draws if p in (0, 1) else None


def _pair(size: Any) -> tuple[int, int]:
    """Returns the width and the height."""
    return (size, size) if isinstance(size, int) else size


def _to_tensor(data: Any) -> Any:
    return np.moveaxis(data, -1, -3) / 255


def _normalized(data: Any, mean: Any, std: Any) -> Any:
    return (data - np.reshape(mean or 0, (-1, 1, 1))) / np.reshape(std or 1, (-1, 1, 1))


def _resized(data: Any, size: Any, interpolation: Any, keep_ratio: Any = None) -> Any:
    if interpolation not in (None, 1):
        return None  # the others follow OpenCV
    lengths = _pair(size)[::-1]
    if keep_ratio and isinstance(size, int):
        lengths = tuple(side * size // min(data.shape[-3:-1]) for side in data.shape[-3:-1])
    for axis, length in zip((-3, -2), lengths):
        old = data.shape[axis]
        places = (np.arange(length) + 0.5) * old / length - 0.5
        shares = np.array([np.interp(places, np.arange(old), pixel) for pixel in np.eye(old)])
        data = np.moveaxis(np.tensordot(data, shares, (axis, 0)), -1, axis)
    return data


def _cropped(data: Any, x: int, y: int, width: int, height: int, size: Any, interpolation: Any) -> Any:
    part = data[..., y : y + height, x : x + width, :]
    return _resized(part, size, interpolation) if size else part


def _center(data: Any, size: Any) -> Any:
    width, height = _pair(size)
    x, y = (data.shape[-2] - width) // 2, (data.shape[-3] - height) // 2
    return _cropped(data, x, y, width, height, None, None) if min(x, y) >= 0 else None


def _rotates_only_float32(dtype: str) -> str | None:
    return None if dtype == "float32" else "MXNet rotates only float32 images"


def _prepared(data: Any, crop: int) -> Any:
    part = _center(data, crop)
    return None if part is None else _normalized(_to_tensor(part), _MEAN, _STD)


def _pipeline(name: str) -> Any:
    """Returns a composition of the transforms that usually come before a prediction."""
    return _transform(
        name,
        _BYTES,
        {"crop": 224},
        smoke={"crop": 12},
        make=lambda transforms, crop: getattr(transforms, name)(
            [transforms.CenterCrop(crop), transforms.ToTensor(), transforms.Normalize(_MEAN, _STD)]
        ),
        reference=_prepared,
        remark="It is CenterCrop, ToTensor and Normalize",
    )


def _sometimes(name: str) -> Any:
    return _random(
        name,
        dataclasses.replace(_CHANNELS_FIRST, smoke=(3, 6, 8)),
        variants=[{"p": 0.0}, {"p": 1.0}],
        make=lambda transforms, given: getattr(transforms, name)(transforms.Normalize(0.5, 2), **given),
        reference=lambda data, p, draws: _certain(p, draws, data, _normalized(data, 0.5, 2)),
        remark="It applies Normalize",
    )


def _flip(name: str, axis: int) -> Any:
    return _random(
        name,
        _FEW_PIXELS,
        variants=[{"p": 0.0}, {"p": 1.0}],
        reference=lambda data, p, draws: _certain(p, draws, data, np.flip(data, axis)),
    )


_BATCH = {"data": (2, 6, 8, 3)}
_SIZE: dict[str, Any] = {"arguments": {"size": 224}, "smoke": {"size": 18}}
_ZOOMS = [{"zoom_in": True}, {"zoom_out": True}]
_TO_GRAY = np.tile([[0.2989], [0.587], [0.114]], 3)
_JITTERS = ("brightness", "contrast", "saturation", "hue")

BENCHMARKS = [
    _transform("ToTensor", _BYTES, variants=[_BATCH], reference=_to_tensor),
    _transform(
        "Normalize",
        _CHANNELS_FIRST,
        {"mean": _MEAN, "std": _STD},
        [{"mean": 0.5, "std": 2.0}, {"mean": None, "std": None}, {"data": (2, 3, 6, 8)}],
        reference=_normalized,
    ),
    _transform(
        "Cast",
        _BYTES,
        variants=[{"out_dtype": "float16"}],  # its `dtype`, a name that every case has already
        make=lambda transforms, out_dtype: transforms.Cast(out_dtype) if out_dtype else transforms.Cast(),
        reference=lambda data: data,
    ),
    _transform(
        "Resize",
        _PIXELS,
        variants=[{"size": (30, 14)}, {"keep_ratio": True}, {"interpolation": 0}, _BATCH],
        reference=_resized,
        **_SIZE,
    ),
    _transform(
        "CenterCrop",
        _PIXELS,
        variants=[{"size": (10, 6)}, {"size": 30, "interpolation": 0}],
        reference=_center,
        **_SIZE,
    ),
    _transform(
        "CropResize",
        _PIXELS,
        {"x": 3, "y": 1, "width": 224, "height": 192},
        [{"size": (9, 7), "interpolation": 1}],
        smoke={"width": 12, "height": 10},
        reference=_cropped,
    ),
    _transform("Rotate", _CHANNELS_FIRST, {"rotation_degrees": 30.0}, _ZOOMS, refuses=_rotates_only_float32),
    *map(_pipeline, ("Compose", "HybridCompose")),
    *map(_sometimes, ("RandomApply", "HybridRandomApply")),
    _flip("RandomFlipLeftRight", -2),
    _flip("RandomFlipTopBottom", -3),
    _random(
        "RandomResizedCrop",
        _SLOPE,
        variants=[{"scale": (0.5, 0.6), "ratio": (1.5, 2.0), "interpolation": 0}],
        draws=5,
        **_SIZE,
    ),
    _random("RandomCrop", _SLOPE, draws=5, variants=[{"pad": 4, "pad_value": 300}], **_SIZE),
    _random(
        "RandomRotation",
        _CHANNELS_FIRST,
        {"angle_limits": (-10.0, 40.0)},
        draws=3,
        refuses=_rotates_only_float32,
        variants=[*_ZOOMS, {"rotate_with_proba": 0.0}],
    ),
    *(_random(f"Random{name.title()}", _FEW_PIXELS, {name: 0.4}) for name in _JITTERS),
    _random("RandomColorJitter", _FEW_PIXELS, dict(zip(_JITTERS, (0.4, 0.3, 0.2, 0.1)))),
    _random("RandomLighting", _FEW_PIXELS, {"alpha": 0.5}),
    _random(
        "RandomGray",
        _FEW_PIXELS,
        variants=[{"p": 0.0}, {"p": 1.0}],
        reference=lambda data, p, draws: _certain(p, draws, data, data @ _TO_GRAY),
    ),
]
