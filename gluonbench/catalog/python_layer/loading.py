"""The DataLoader, with its samplers. A call goes through a data set of images and their numbers."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.routine import routine
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.row import Tensor
from gluonbench.common.errors import unknown
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import generator
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

# Workers are Python's threads. A fork can hang, and MXNet 2's own threads overwrite batches that are kept.
_THREADS = {"thread_pool": True, **({"try_nopython": False} if compat.GLUON_2 else {})}
_SURELY_SHUFFLED = 10  # fewer samples may keep their order by chance
# Each sampler, from the data set's length, and the order that it must give.
_SAMPLERS: dict[str, tuple[Callable[[int], Any], Callable[[int], Any]]] = {
    "SequentialSampler": (lambda n: mx.gluon.data.SequentialSampler(n - 1, start=1), lambda n: range(1, n)),
    "FilterSampler": (
        lambda n: mx.gluon.data.FilterSampler(lambda index: index % 3 != 1, range(n)),
        lambda n: [index for index in range(n) if index % 3 != 1],
    ),
    "IntervalSampler": (
        lambda n: (mx.gluon if compat.GLUON_2 else mx.gluon.contrib).data.IntervalSampler(n, 3),
        lambda n: sorted(range(n), key=lambda index: index % 3),
    ),
}


class _Loading:
    """Keeps its loader between calls, since making one collects all garbage in MXNet 2."""

    def __init__(
        self, attributes: Mapping[str, Any], sampler: str | None, to_tensor: bool, unlabelled: bool | None
    ) -> None:
        if sampler is not None and sampler not in _SAMPLERS:
            raise unknown("sampler", sampler, _SAMPLERS)
        self._attributes, self._sampler, self._to_tensor = attributes, sampler, to_tensor
        self._unlabelled = unlabelled
        self._data: Any = None

    def _new_loader(self, data: Any) -> Any:
        labels = [] if self._unlabelled else [np.arange(len(data), dtype="int32")]
        dataset = mx.gluon.data.ArrayDataset(compat.for_blocks(data), *labels)
        if self._to_tensor:
            dataset = dataset.transform_first(mx.gluon.data.vision.transforms.ToTensor())
        sampler = _SAMPLERS[self._sampler][0](len(data)) if self._sampler else None
        return mx.gluon.data.DataLoader(dataset, sampler=sampler, **_THREADS, **self._attributes)

    def run(self, data: Any, epochs: int) -> list[Any]:
        """Returns each batch's images and numbers, and last the loader's length before each epoch."""
        # A rollover would carry samples into the next call.
        if data is not self._data or self._attributes.get("last_batch") == "rollover":
            self._data, self._loader = data, self._new_loader(data)
        lengths, batches = [], []
        for _ in range(epochs):
            lengths.append(len(self._loader))
            batches += members.flatten(list(self._loader))
        return [*batches, mx.nd.array(lengths, dtype="int32")]


def _batches(data: Any, parameters: Mapping[str, Any], batch_size: int, last_batch: Any) -> Any:
    is_labelled = not parameters.get("unlabelled")
    if parameters["shuffle"] and not (is_labelled and last_batch in (None, "keep")):
        return None  # chance decides which samples are left out, or nothing tells their order
    images = data.transpose(0, 3, 1, 2) / 255 if parameters["to_tensor"] else data
    order = _SAMPLERS[parameters["sampler"]][1](len(data)) if parameters["sampler"] else range(len(data))
    lengths, batches = [], []
    left: list[int] = []
    for epoch in range(parameters["epochs"]):
        queue = [*left, *(generator("shuffle", epoch).permutation(order) if parameters["shuffle"] else order)]
        end = len(queue) if last_batch in (None, "keep") else len(queue) // batch_size * batch_size
        chosen = [np.array(queue[start : start + batch_size]) for start in range(0, end, batch_size)]
        left = queue[end:] if last_batch == "rollover" else []
        lengths.append(len(chosen))
        for numbers in chosen:
            batches += [images[numbers], numbers] if is_labelled else [images[numbers]]
    return [*batches, np.array(lengths)]


def _unshuffled(
    outputs: list[Any], data: Any, shuffle: Any, last_batch: Any, epochs: int, unlabelled: Any
) -> Any:
    """Returns shuffled samples in order, and how many different orders the data set and the epochs had."""
    if not shuffle or unlabelled or last_batch not in (None, "keep"):
        return None
    images, numbers = np.concatenate(outputs[:-1:2]), np.concatenate(outputs[1::2])
    orders = {tuple(each) for each in (range(len(data)), *np.array_split(numbers, epochs))}
    places = np.argsort(numbers, kind="stable")
    sizes = [*map(len, outputs[1::2]), *outputs[-1], len(orders) if len(data) >= _SURELY_SHUFFLED else 0]
    return [images[places], numbers[places], np.array(sizes)]


BENCHMARKS = [
    routine(
        "data.DataLoader",
        {"data": Tensor((128, 32, 32, 3), (11, 2, 4, 3), integers(0, 256), dtype="uint8")},
        {"batch_size": 32, **dict.fromkeys(["shuffle", "last_batch", "num_workers", "prefetch"])},
        options={"sampler": None, "to_tensor": False, "epochs": 1},
        optional=["unlabelled"],  # each sample is an image alone
        smoke={"batch_size": 4, "epochs": 2},
        variants=[
            {"shuffle": True},
            *({"last_batch": word} for word in ("discard", "rollover")),
            *({"sampler": name} for name in _SAMPLERS),
            {"num_workers": 2},
            {"num_workers": 2, "batch_size": 5, "unlabelled": True},  # which leaves a batch of one
        ],
        make=_Loading,
        call=_Loading.run,
        refuses=limits.loading_refusal,
        reference=_batches,
        comparable=_unshuffled,
    )
]
