"""Data sets and iterators other than the DataLoader. A call returns their samples in order."""

from __future__ import annotations

import os
import struct
import tempfile
import zlib
from typing import Any, Mapping

import numpy as np

from gluonbench.catalog import limits
from gluonbench.catalog.builders.routine import routine
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.variants import vary
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

_SHARDS = 3
_SAMPLES = {"data": Tensor((1024, 64), (11, 3))}


def _iterated(_: None, data: Any, attributes: Mapping[str, Any]) -> list[Any]:
    """Returns the samples, their numbers, and each batch's padding, for two epochs."""
    iterator = mx.io.NDArrayIter(data, np.arange(len(data)), **attributes)
    batches = []
    for _epoch in range(2):
        iterator.reset()
        batches += list(iterator)
    numbers = mx.nd.concat(*(batch.label[0] for batch in batches), dim=0)
    samples = mx.nd.concat(*(batch.data[0] for batch in batches), dim=0)
    return [samples, numbers, mx.nd.array([batch.pad for batch in batches])]


def _padded(data: Any, batch_size: int, last_batch_handle: str | None) -> list[Any]:
    missing = -len(data) % batch_size
    if last_batch_handle == "discard":
        numbers, missing = np.arange(len(data) // batch_size * batch_size), 0
    else:
        numbers = np.arange(len(data) + missing) % len(data)
    pads = [0] * (len(numbers) // batch_size - 1) + [missing]
    return [data[np.tile(numbers, 2)], np.tile(numbers, 2), np.array(pads * 2)]


def _by_number(outputs: list[Any], data: Any, shuffle: Any) -> Any:
    """Returns how far each shuffled sample is from the one that its number names, and which there are."""
    samples, numbers, pads = outputs
    if not shuffle:
        return None
    return [samples - data[numbers.astype(int)], np.unique(numbers), pads]


def _derived(_: None, data: Any) -> dict[str, Any]:
    whole = mx.gluon.data.ArrayDataset(compat.for_blocks(data), np.arange(len(data)))
    made = {
        **{f"shard {index}": whole.shard(_SHARDS, index) for index in range(_SHARDS)},
        "take": whole.take(2),
        "filter": whole.filter(lambda sample: sample[1] % 2 == 0),
        "transform": whole.transform(lambda sample, number: (sample + float(number), number), lazy=False),
        "transform_first": whole.transform_first(lambda sample: sample * 2),
    }
    return {
        name: mx.nd.stack(*(compat.as_ndarray(each[index][0]) for index in range(len(each))))
        for name, each in made.items()
    }


def _expected_derived(data: Any) -> dict[str, Any]:
    return {
        **{f"shard {index}": each for index, each in enumerate(np.array_split(data, _SHARDS))},
        "take": data[:2],
        "filter": data[::2],
        "transform": data + np.arange(len(data)).reshape(-1, *[1] * (data.ndim - 1)),
        "transform_first": data * 2,
    }


def _png(image: Any) -> bytes:
    """MXNet's own encoder needs the package cv2."""
    height, width, _ = image.shape
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),  # 8 bits each of red, green and blue
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in image)),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _recorded(_: None, data: Any) -> list[Any]:
    """Writes the images to a record file, and reads them and their labels back."""
    with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
        index, records = (os.path.join(folder, f"images.{ending}") for ending in ("idx", "rec"))
        writer = mx.recordio.MXIndexedRecordIO(index, records, "w")
        for number, image in enumerate(data.asnumpy()):
            header = mx.recordio.IRHeader(0, number / 2, number, 0)
            writer.write_idx(number, mx.recordio.pack(header, _png(image)))
        writer.close()
        dataset = mx.gluon.data.vision.ImageRecordDataset(records)
        images, labels = zip(*(dataset[number] for number in range(len(dataset))))
        stacked = mx.nd.stack(*map(compat.as_ndarray, images))
        stacked.wait_to_read()
    return [stacked, mx.nd.array(labels)]


def _reading(name: str, tensors: Mapping[str, Tensor], attributes: Any = None, **fields: Any) -> Any:
    return routine(f"data.{name}", tensors, attributes, refuses=limits.loading_refusal, **fields)


BENCHMARKS = [
    _reading(
        "NDArrayIter",
        _SAMPLES,
        {"batch_size": 32, "shuffle": None, "last_batch_handle": None},
        smoke={"batch_size": 4},
        variants=[{"shuffle": True}, {"last_batch_handle": "discard"}, *vary(batch_size=[1, 25])],
        call=_iterated,
        reference=_padded,
        comparable=_by_number,
    ),
    _reading("Dataset", _SAMPLES, call=_derived, reference=_expected_derived),
    _reading(
        "ImageRecordDataset",
        {"data": Tensor((32, 64, 64, 3), (3, 4, 5, 3), integers(0, 256), dtype="uint8")},
        call=_recorded,
        reference=lambda data: [data, np.arange(len(data)) / 2],
    ),
]
