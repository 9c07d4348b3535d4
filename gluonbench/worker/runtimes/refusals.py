"""The error messages with which MXNet refuses what a build cannot do, each with a plainer reason."""

from __future__ import annotations

import re
from typing import AbstractSet, Iterable, NamedTuple

from gluonbench.common.tensor_spec import DTYPES, FLOATS

ANY_DTYPE = frozenset(DTYPES)
NOT_FLOAT32 = ANY_DTYPE - {"float32"}
_NOT_FLOAT = ANY_DTYPE - set(FLOATS)
_FLOAT16 = frozenset({"float16"})


class Refusal(NamedTuple):
    pattern: str
    reason: str = ""  # empty for MXNet's own message
    dtypes: AbstractSet[str] = ANY_DTYPE  # in a case with none of these, the error is a failure


ONEDNN_TYPE = r"unknown type for (MKLDNN|oneDNN|ONEDNN)"
_DOT_TYPE = "(dot|Matmul) only supports float32/float64 for CPU"
_NO_FLOAT16_PRODUCT = "no float16 matrix product on the CPU"
UNSUPPORTED = (
    Refusal(f"FP16 gemm on cpu not implemented|{_DOT_TYPE}", _NO_FLOAT16_PRODUCT, _FLOAT16),
    Refusal("float16 fully connected layer is currently ?only supported", _NO_FLOAT16_PRODUCT, _FLOAT16),
    Refusal(f"only supports? floating point types|{_DOT_TYPE}", "needs a float dtype", _NOT_FLOAT),
    Refusal(
        "Output type must be float16, float32|Do not support `int` as input",
        "needs a float dtype",
        _NOT_FLOAT,
    ),
    Refusal(
        r"Invalid Input: '\w+', valid values are: \{'None', 'float16'", "needs a float dtype", _NOT_FLOAT
    ),
    Refusal("could not create a descriptor for a dilated convolution", "needs a float dtype", _NOT_FLOAT),
    Refusal(r"func != 0 in function 'resize'", "OpenCV cannot resize this dtype", _NOT_FLOAT),
    Refusal(r"Unsupported type \d", "no kernel for this dtype", NOT_FLOAT32),
    Refusal(ONEDNN_TYPE, "oneDNN has no kernel for this dtype", NOT_FLOAT32),
    Refusal("not supports? `?(fp16|float16)|float16 is unsupported", "no float16 kernel", _FLOAT16),
    Refusal("This operation (only supports 32-bit and 64-bit|does not support) ", "", _NOT_FLOAT | _FLOAT16),
    Refusal("This operation only support integer "),
    Refusal("didn't register FGradient", "this MXNet cannot hybridize an operator that has no gradient"),
    Refusal("Only support NCW, NCHW and NCDHW layout", "no channels-last kernel"),
    Refusal(r"larger than 2\^31 elements", "more than 2^31 elements, and the build lacks INT64_TENSOR_SIZE"),
    Refusal("If not using CUDNN, only 1D or 2D Deconvolution is supported", "no 3-D transposed convolution"),
    Refusal(r"Operator (?!_backward)\S+ is not implemented for (GPU|CPU)"),
    Refusal("only available (for|on) (GPU|gpu|CPU|cpu)|without lapack|MXNet build without"),
    Refusal("Inplace operations .* not supported when recording", "in-place operators have no backward pass"),
)
# Little of MXNet and none of NumPy supports bfloat16, and each place fails with another message.
NO_BFLOAT16_KERNEL = (
    r"type_flag_|[Uu]nknown type|bfloat16|is_float|32-bit and 64-bit|primitive descriptor|integer inputs"
)
NO_BFLOAT16_ARRAY = (
    r"bfloat16|numpy\.void|dtype\[void\]|not supported for the input types|data type not ordered"
)
INDICES_WITH_GRADIENT = Refusal("support calculate data gradient|support calculating gradients of indices")
# With one of these from its backward pass, a case keeps its forward time.
NO_BACKWARD = (
    Refusal("non-differentiable because it didn't register FGradient", "MXNet defines no gradient for it"),
    Refusal(
        "not in a computational graph|no inputs in computation graph that require gradients",
        "no output depends on an input that takes a gradient",
    ),
    Refusal(
        "for axis expect int or None but value='', in operator _backward_topk",
        "this build's backward pass of sort raises an error",
    ),
    Refusal(
        r"(?s)modulated_deformable_im2col\.h.*only implemented in GPU",
        "this build has no backward pass for it on this device",
    ),
)


def find(
    known: Iterable[Refusal], error: BaseException, dtypes: AbstractSet[str] = ANY_DTYPE
) -> Refusal | None:
    """Returns the first refusal that explains `error` in a case with these `dtypes`."""
    return next(
        (each for each in known if each.dtypes & dtypes and re.search(each.pattern, str(error))), None
    )
