"""Imports MXNet as `mx`, and hides every difference between its versions from 1.6 to 2.0."""

from __future__ import annotations

import copy
import functools
import importlib
import inspect
import os
import re
import sys
import warnings
import weakref
from typing import Any, Callable, ContextManager, Sequence

import numpy as np

from gluonbench.common.errors import Unsupported
from gluonbench.common.sizes import dtype_name
from gluonbench.common.tensor_spec import BFLOAT16

mx: Any = importlib.import_module("mxnet")
VERSION = tuple(int(part) for part in re.findall(r"\d+", mx.__version__)[:2])
GLUON_2 = VERSION >= (2, 0)

_RENAMED_IN_2 = {"Concatenate": "Concurrent", "HybridConcatenate": "HybridConcurrent"}

# Operators and blocks that compute something else under the same name.
GROUP_NORM_IS_PER_CHANNEL = GLUON_2  # before, gamma and beta have one value a group
KL_DIVERGENCE_SUMS = VERSION == (1, 9)  # the releases before and after it average
LOSSES_AVERAGE_BY_SAMPLE = GLUON_2  # before, the Poisson, cosine and SDML losses each reduce their own way
UPDATES_CLIP_WEIGHT_DECAY = not GLUON_2  # Adam, RMSProp and FTML add it to the gradient before clipping
RMSPROP_EPSILON_IS_UNDER_ROOT = not GLUON_2

# Things that were renamed or reordered.
CATEGORICAL_SAMPLER = "categorical" if GLUON_2 else "multinomial"  # the multinomial of 2.0 counts instead
UPDATE_ARGUMENTS = {"gamma1": "rho", "gamma2": "momentum"} if GLUON_2 else {}
RMSPROPALEX_TAKES_G_FIRST = GLUON_2  # before n, whatever its signature says
WEIGHTS_ARE_NAMED_BY_PLACE = GLUON_2  # before, a graph has other names for them than `save_parameters`
symbol_from_json = getattr(mx.sym, "load_json", None) or mx.sym.fromjson

# What a version cannot do, where trying would kill the process or measure something else.
BLOCKS_TAKE_SYMBOLS = not GLUON_2  # in 2.0, a graph is recorded from a call on arrays
CELLS_HYBRIDIZE = not GLUON_2  # in 2.0, hybridize() leaves a cell imperative
COSINE_LOSS_HYBRIDIZES = VERSION > (1, 6)  # in 1.6, its graph fails shape inference
GRAPHS_NEED_GRADIENTS = not GLUON_2  # an operator without one raises when hybridized, and kills 1.6
LAYOUTS_WITHOUT_CUDNN = () if GLUON_2 else ("NWC", "NDHWC")  # nor does MXNet's own kernel take them
POWER_DRAWS_ON_HOST = not GLUON_2  # np.random.power takes no device
SDML_LOSS_BUILDS_NDARRAYS = not GLUON_2  # so it has no graph, and its constants are float32
SORTING_FLOAT16_ABORTS = VERSION < (1, 7)  # later versions raise an error


def waits_for_gpu(engine: str) -> bool:
    """Returns whether `waitall` waits for the GPU. Some engines of 2.0 count a launched operator as done."""
    return not (GLUON_2 and (engine == "NaiveEngine" or engine.endswith("Async")))


def onednn_name() -> str | None:
    """Returns this build's name for oneDNN, as a feature and as a backend for fusion, or None without it."""
    features = mx.runtime.Features()
    return next((name for name in ("ONEDNN", "MKLDNN") if name in features and features[name].enabled), None)


@functools.lru_cache(maxsize=None)
def _onednn_is_on() -> bool:
    name = onednn_name()
    return name is not None and os.environ.get(f"MXNET_{name}_ENABLED") != "0"


def uses_onednn(ctx: Any, dtype: str = "float32") -> bool:
    """Returns whether oneDNN's kernels take the place of MXNet's own."""
    return ctx.device_type == "cpu" and dtype == "float32" and _onednn_is_on()


def onednn_can_cast(source: str, target: str) -> bool:
    if VERSION < (1, 9):
        return not {source, target} & {"float16", "float64", "int64"}
    return source == "float16" or not {source, target} & {"float64", "int64"}


def calls_missing_slice_axis(block_class: Any) -> bool:
    """Returns whether the block calls `npx.slice_axis` and MXNet lacks it, as happens in 2.0.0b1."""
    called = inspect.unwrap(block_class.forward).__code__.co_names
    return "slice_axis" in called and not hasattr(mx.npx, "slice_axis")


def quantize(block: Any, data: Any, quantized_dtype: str) -> Any:
    """Returns `block` in int8, calibrated on the range of `data`."""
    quantization = mx.contrib.quantization
    if GLUON_2:
        function = quantization.quantize_net
        batches = mx.gluon.data.DataLoader([0], 1, batchify_fn=lambda _: for_blocks(data))
    else:
        function = getattr(quantization, "quantize_net_v2", quantization.quantize_net)
        batches = mx.io.NDArrayIter(data, batch_size=len(data))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the graph does not state its input's type
        return function(block, quantized_dtype, calib_data=batches, calib_mode="naive", logger=None)


def for_blocks(array: Any) -> Any:
    """Returns a view of `array`, which shares its gradient, of the kind that Gluon blocks take."""
    return array.as_np_ndarray() if (GLUON_2 or mx.is_np_array()) and array.stype == "default" else array


def as_ndarray(array: Any) -> Any:
    """Returns a view of `array` of the kind that nd operators take."""
    return array.as_nd_ndarray() if isinstance(array, mx.np.ndarray) else array


def to_host(array: Any) -> Any:
    """Returns a NumPy copy, in which bfloat16 becomes float32."""
    if dtype_name(array.dtype) == BFLOAT16:
        array = mx.nd.amp_cast(as_ndarray(array), dtype="float32")
    return array.asnumpy()


def dtype_for(name: str) -> Any:
    """Returns a dtype in the form that MXNet's functions take."""
    if name != BFLOAT16:
        return name
    if VERSION < (1, 7):
        raise Unsupported("bfloat16 came with MXNet 1.7")
    return np.dtype([(BFLOAT16, np.uint16)])


_ARRAY_CLASSES = (mx.nd.NDArray, mx.np.ndarray, mx.nd.sparse.CSRNDArray, mx.nd.sparse.RowSparseNDArray)


def live_arrays() -> int:
    """Returns how many arrays exist, plus a constant. Each array holds one reference to its class."""
    return sum(map(sys.getrefcount, _ARRAY_CLASSES))


def context_of(array: Any) -> Any:
    return as_ndarray(array).context


def find_block(name: str) -> Any:
    """Returns a Gluon class by its 2.0 name, such as `nn.PixelShuffle2D`, which 1.x keeps under contrib."""
    return functools.reduce(getattr, block_path(name).split("."), mx.gluon)


def block_path(name: str) -> str:
    """Returns the dotted path of such a class within mx.gluon, or raises Unsupported."""
    package, _, short = name.partition(".")
    homes = [package]
    if not GLUON_2:
        short = _RENAMED_IN_2.get(short, short)
        homes += {"nn": ["contrib.nn", "contrib.cnn"], "rnn": ["contrib.rnn"]}.get(package, [])
    for home in homes:
        if hasattr(functools.reduce(getattr, home.split("."), mx.gluon), short):
            return f"{home}.{short}"
    raise Unsupported(f"MXNet {mx.__version__} has no gluon.{name}")


def find_operator(namespace: Any, name: str) -> Any:
    """Returns an operator such as `linalg.gemm2` from mx.nd or mx.sym, or raises Unsupported."""
    try:
        return functools.reduce(getattr, name.split("."), namespace)
    except AttributeError:
        raise Unsupported(f"MXNet {mx.__version__} has no operator {name}") from None


def named_parameters(block: Any) -> dict[str, Any]:
    """Returns the parameters by their place in the block, such as `0.weight`.

    Unlike the names that 1.x gives them, these are the same in every instance.
    """
    by_place = block._collect_params_with_prefix()
    placed = {id(parameter) for parameter in by_place.values()}
    # A 1.x block may keep parameters in `self.params` without making them attributes.
    others = {name: p for name, p in block.collect_params().items() if id(p) not in placed}
    prefix = getattr(block, "prefix", "")
    return {
        **by_place,
        **{name[len(prefix) :] if name.startswith(prefix) else name: p for name, p in others.items()},
    }


def is_initialized(parameter: Any) -> bool:
    return parameter._data is not None or bool(parameter._deferred_init)


def has_data(parameter: Any) -> bool:
    return parameter._data is not None


def hybrid_blocks(block: Any) -> list[Any]:
    """Returns the outermost HybridBlocks in `block`."""
    if isinstance(block, mx.gluon.HybridBlock):
        return [block]
    return [found for child in _children(block) for found in hybrid_blocks(child)]


def all_blocks(block: Any) -> list[Any]:
    """Returns the block and all its descendants."""
    return [block, *(found for child in _children(block) for found in all_blocks(child))]


def _children(block: Any) -> list[Any]:
    """Returns the block's children, which 2.0 holds by weak reference."""
    return [child if isinstance(child, mx.gluon.Block) else child() for child in block._children.values()]


def named_children(block: Any) -> dict[str, Any]:
    return dict(zip(block._children, _children(block)))


def has_run_as_graph(block: Any) -> bool:
    return isinstance(block, mx.gluon.SymbolBlock) or getattr(block, "_cached_op", None) is not None


def copy_of(block: Any, ctx: Any) -> Any:
    """Returns a copy of the block, with its own weights on `ctx`.

    Cached graphs and a Trainer cannot be copied, and are left out.
    """
    blocks, weights = all_blocks(block), list(block.collect_params().values())
    unshared = [*(getattr(each, "_cached_op", None) for each in blocks), *(each._trainer for each in weights)]
    copies: dict[int, Any] = {id(each): None for each in unshared if each is not None}
    for each in blocks:
        twin = copy.deepcopy(each, copies)
        if GLUON_2:  # a weak reference is copied as it is
            for name, child in named_children(each).items():
                twin._children[name] = weakref.ref(copy.deepcopy(child, copies))
        if isinstance(twin, mx.gluon.HybridBlock):
            twin._clear_cached_op()
    for weight in filter(is_initialized, (copies[id(each)] for each in weights)):
        weight.reset_ctx(ctx)  # this also gives the copy its gradient
    return copies[id(block)]


def mode_of(hybrid_block: Any) -> str:
    if not (hybrid_block._active or isinstance(hybrid_block, mx.gluon.SymbolBlock)):
        return "imperative"
    return "static" if dict(hybrid_block._flags).get("static_alloc") else "hybrid"


def hybridize_flags(mode: str) -> dict[str, bool]:
    return {"static_alloc": mode == "static", "static_shape": mode == "static"}


def cached_graph(function: Callable[..., Any], arrays: Sequence[Any], mode: str) -> Callable[..., Any]:
    """Turns a function of symbols into the CachedOp that a hybridized block would run, on NDArrays."""
    names = [f"input{index}" for index in range(len(arrays))]
    outputs = function(*(mx.sym.var(name) for name in names))
    graph = mx.sym.Group(list(outputs)) if isinstance(outputs, (list, tuple)) else outputs
    order = [names.index(name) for name in graph.list_inputs()]
    if not order:
        raise Unsupported("MXNet cannot hybridize a graph without inputs")
    try:
        cached = mx.nd.CachedOp(graph, list(hybridize_flags(mode).items()))
    except mx.base.MXNetError as error:
        if "didn't register FGradient" not in str(error):
            raise
        raise Unsupported("this MXNet cannot hybridize an operator that has no gradient") from None
    if order == list(range(len(arrays))):
        return cached
    return lambda *inputs: cached(*[inputs[index] for index in order])


def default_context(ctx: Any) -> ContextManager[Any]:
    """Takes the place of `with ctx:`, which never restores the default if it is nested in itself."""
    return type(ctx)(ctx)


def parse_context(text: str) -> Any:
    kind, _, index = text.partition(":")
    return getattr(mx, kind)(int(index or 0))
