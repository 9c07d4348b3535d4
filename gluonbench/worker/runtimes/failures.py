"""From an exception to a status and one line. Only a known refusal counts as unsupported."""

from __future__ import annotations

import contextlib
import os
import re
import sysconfig
import traceback
from typing import Mapping

import numpy as np

from gluonbench.common.errors import DoesNotFit, Unsupported, UsageError
from gluonbench.worker.runtimes.compat import mx

_ONEDNN_TYPE = r"unknown type for (MKLDNN|oneDNN|ONEDNN)"
# MXNet's own words for what a build cannot do, with ours where theirs would not help.
_REFUSALS = {
    r"FP16 gemm on cpu not implemented|float16 fully connected layer is currently ?only supported"
    r"|dot only supports float32/float64 for CPU": "no float16 matrix product on the CPU",
    r"only supports? floating point types|Output type must be float16, float32": "needs a float dtype",
    r"Unsupported type \d": "no kernel for this dtype",
    r"Invalid Input: '(u?int\d+|bool)', valid values are: \{'None', 'float16'": "needs a float dtype",
    _ONEDNN_TYPE: "oneDNN has no kernel for this dtype",
    r"didn't register FGradient": "this MXNet cannot hybridize an operator that has no gradient",
    r"does not support float16|not supports? (fp16|float16)": "no float16 kernel",
    r"This operation (only supports?|does not support) ": "",
    r"Only support NCW, NCHW and NCDHW layout": "no channels-last kernel",
    r"larger than 2\^31 elements": "more than 2^31 elements, and the build lacks INT64_TENSOR_SIZE",
    r"If not using CUDNN, only 1D or 2D Deconvolution is supported": "no 3-D transposed convolution",
    r"is not implemented for (GPU|CPU)|only available (for|on) (GPU|gpu|CPU|cpu)": "",
    r"without lapack|MXNet build without": "",
    r"Inplace operations .* not supported when recording": "in-place operators have no backward pass",
}
ONLY_ZEROS = "backward only writes zeros"
_NO_BACKWARD = {
    r"non-differentiable because it didn't register FGradient": "MXNet defines no gradient for it",
    r"not in a computational graph|no inputs in computation graph that require gradients": "no output "
    "depends on an input that takes a gradient",
    r"for axis expect int or None but value='', in operator _backward_topk": "this build's backward pass of "
    "sort raises an error",
    r"only implemented in GPU|[Nn]ot [Ii]mplemented": "this build has no backward pass for it on this device",
}
_NOT_THE_USERS = (
    os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep,
    os.path.dirname(mx.__file__) + os.sep,
    os.path.dirname(np.__file__) + os.sep,
    sysconfig.get_paths()["stdlib"] + os.sep,
    "<",
)


def explain(error: BaseException, refusals: Mapping[str, str] | None = None) -> tuple[str, str]:
    """`refusals` adds the patterns that mean "unsupported" for one benchmark alone."""
    if isinstance(error, DoesNotFit):
        return "skipped", one_line(error)
    if isinstance(error, Unsupported):
        return "unsupported", one_line(error)
    if isinstance(error, (mx.base.MXNetError, NotImplementedError, AssertionError)):
        shared = _REFUSALS if isinstance(error, mx.base.MXNetError) else {}
        reason = _match({**shared, **(refusals or {})}, error)
        if reason is not None:
            return "unsupported", reason
    if isinstance(error, SystemExit):
        return "failed", f"it called sys.exit({error.code!r}){_place(error)}"
    kind = "" if isinstance(error, (UsageError, mx.base.MXNetError)) else f"{type(error).__name__}: "
    return "failed", f"{kind}{one_line(error)}{_place(error)}"


def missing_backward(error: BaseException) -> str | None:
    return _match(_NO_BACKWARD, error)


def damages_worker(error: BaseException) -> bool:
    """oneDNN gives up with work still in its queue, which then runs on freed memory in a later case."""
    return re.search(_ONEDNN_TYPE, str(error)) is not None


def drain() -> None:
    """Clears errors that are still on their way, which would otherwise surface in a later case."""
    for _ in range(100):
        with contextlib.suppress(Exception):
            mx.nd.waitall()
            return


def one_line(error: BaseException) -> str:
    """The message without the C++ stack, time stamp and source position that MXNet puts around it."""
    text = re.split(r"\n+Stack trace", str(error))[0]
    text = re.sub(
        r"Traceback \(most recent call last\):|^\s+(File \"|\[bt\]).*$", "", text, flags=re.MULTILINE
    )
    text = re.sub(r"MXNetError: |\[\d\d:\d\d:\d\d\] \S+:\d+: ", "", text)
    text = " ".join(text.split())
    return text if len(text) <= 400 else text[:397] + "..."


def _match(patterns: Mapping[str, str], error: BaseException) -> str | None:
    for pattern, reason in patterns.items():
        if re.search(pattern, str(error)):
            return reason or one_line(error)
    return None


def _place(error: BaseException) -> str:
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_NOT_THE_USERS)
    ]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
