"""Guesses other shapes for a case's tensors. Sizes that were equal stay equal, so most guesses are valid."""

from __future__ import annotations

from collections.abc import Mapping

from gluonbench.cases.work import Work
from gluonbench.common.parameters import is_tensor

Shapes = Mapping[str, tuple[int, ...]]  # by parameter; the first is the data


def of_tensors(work: Work) -> Shapes:
    """Returns the tensors that have a bare shape. One that follows from the others has none."""
    defaults = work.description.default_parameters
    return {
        key: tuple(value)
        for key, value in work.parameters.items()
        if key in defaults and is_tensor(defaults, key) and isinstance(value, list | tuple) and value
    }


def odd(shapes: Shapes) -> Shapes:
    return {
        key: tuple(size if size == 1 else (size + 1) | 1 for size in each) for key, each in shapes.items()
    }


def with_batch(shapes: Shapes, size: int) -> Shapes:
    return _with_size(shapes, 0, size)


def with_last(shapes: Shapes, size: int) -> Shapes:
    return _with_size(shapes, -1, size)


def larger(shapes: Shapes) -> Shapes:
    """Adds to the batch, and to an image's height and width, which leaves a block's weights as they are."""
    data = _data(shapes)
    for axis in [0, *range(2, len(data))] if len(data) > 3 else [0]:
        shapes = _with_size(shapes, axis, data[axis] + 3)
    return shapes


def as_images(shapes: Shapes, channels: int) -> Shapes:
    """Gives the data this many channels. A vector or a matrix becomes one plane of a batch of images."""
    rank = len(_data(shapes))
    if rank > 2:
        return _with_size(shapes, 1, channels)
    leading = (2, channels, 1)[: 4 - rank]
    return {key: (*leading, *each) if len(each) == rank else each for key, each in shapes.items()}


def states_channels(shapes: Shapes, parameters: Mapping[str, object]) -> bool:
    """Returns whether a parameter such as `in_channels` may hold the data's channels, which then must stay.

    MXNet does not always check that, and would write past the end of a weight.
    """
    channels = _data(shapes)[1:2] if shapes else ()
    return any(key.startswith("in") and (value,) == channels for key, value in parameters.items())


def as_volumes(images: Shapes) -> Shapes:
    return {key: (*each[:2], 2, *each[2:]) if len(each) == 4 else each for key, each in images.items()}


def _data(shapes: Shapes) -> tuple[int, ...]:
    return next(iter(shapes.values()))


def _with_size(shapes: Shapes, axis: int, size: int) -> Shapes:
    """Sets the size of one axis in the data, and in each tensor that has the same size there."""
    found, was = dict(shapes), _data(shapes)[axis]
    for key, each in shapes.items():
        if axis < len(each) and each[axis] == was:
            found[key] = tuple(size if place == axis % len(each) else own for place, own in enumerate(each))
    return found
