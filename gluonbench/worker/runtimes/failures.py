"""Turns an exception into a status and a one-line reason. Only a known refusal counts as unsupported."""

from __future__ import annotations

import contextlib
import os
import re
import sysconfig
import traceback
from typing import AbstractSet, Sequence

import numpy as np

from gluonbench.common.errors import DoesNotApply, DoesNotFit, Unsupported, UsageError
from gluonbench.common.tensor_spec import BFLOAT16
from gluonbench.worker.runtimes import importing, refusals
from gluonbench.worker.runtimes.compat import mx

_NOT_THE_USERS = (
    os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep,
    os.path.dirname(mx.__file__) + os.sep,
    os.path.dirname(np.__file__) + os.sep,
    sysconfig.get_paths()["stdlib"] + os.sep,
    "<",
)
# In the words of MXNet 1.x, of 2.0, of CUDA, and of cuDNN and cuBLAS.
_OUT_OF_MEMORY = (
    r"cudaMalloc retry failed|Memory allocation failed|(CUDA|cudaMalloc failed): out of memory"
    r"|_STATUS_ALLOC_FAILED"
)


def explain(
    error: BaseException, own: Sequence[refusals.Refusal] = (), dtypes: AbstractSet[str] = refusals.ANY_DTYPE
) -> tuple[str, str]:
    """Returns the status and the reason for an error.

    `own` are the refusals that hold for this benchmark alone, and `dtypes` are the case's dtypes.
    """
    if isinstance(error, (DoesNotApply, DoesNotFit)):
        return "skipped", one_line(error)
    if re.search(_OUT_OF_MEMORY, str(error)):
        return "skipped", f"it ran out of memory: {one_line(error)}"
    if isinstance(error, Unsupported):
        return "unsupported", one_line(error)
    if isinstance(error, (mx.base.MXNetError, NotImplementedError, AssertionError, TypeError, ValueError)):
        shared = refusals.UNSUPPORTED if isinstance(error, (mx.base.MXNetError, TypeError)) else ()
        refusal = refusals.find([*shared, *own], error, dtypes)
        if refusal is not None:
            return "unsupported", refusal.reason or one_line(error)
    if BFLOAT16 in dtypes and not dtypes >= refusals.ANY_DTYPE:  # ANY_DTYPE means that they are unknown
        pattern = (
            refusals.NO_BFLOAT16_KERNEL
            if isinstance(error, mx.base.MXNetError)
            else refusals.NO_BFLOAT16_ARRAY
        )
        if re.search(pattern, str(error)):
            return "unsupported", "this build cannot compute it in bfloat16 on this processor"
    if isinstance(error, SystemExit):
        return "failed", f"it called sys.exit({error.code!r}){_location(error)}"
    if re.search("AGInfo: ?:IsNone", str(error)):
        return "failed", (
            f"it calls backward() or writes into an array while autograd records{_location(error)}. If "
            "forward() is a whole training step, set run_backward to false, or use self.train_with()"
        )
    if "legacy ndarray" in str(error).lower():
        return (
            "failed",
            f'it mixes NDArray and mx.np arrays{_location(error)}. Set array_interface = "np" in its class',
        )
    kind = "" if isinstance(error, (UsageError, mx.base.MXNetError)) else f"{type(error).__name__}: "
    return "failed", f"{kind}{one_line(error)}{_location(error)}{importing.advice(error)}"


def damages_worker(error: BaseException) -> bool:
    """Returns whether the worker must be replaced after this error.

    oneDNN gives up with work still in its queue, and a failed allocation leaves arrays without memory.
    """
    return re.search(f"{refusals.ONEDNN_TYPE}|{_OUT_OF_MEMORY}", str(error)) is not None


def can_still_compute() -> bool:
    """Tries a small convolution. After some errors, oneDNN repeats them for every later operator."""
    try:
        image = mx.nd.ones((1, 1, 1, 1), mx.cpu())
        mx.nd.Convolution(image, image, kernel=(1, 1), num_filter=1, no_bias=True).wait_to_read()
    except mx.base.MXNetError:
        drain()
        return False
    return True


def drain() -> None:
    """Clears MXNet's pending asynchronous errors, which would otherwise surface in a later case."""
    for _ in range(100):
        with contextlib.suppress(Exception):
            mx.nd.waitall()
            return


def one_line(error: BaseException) -> str:
    """Returns the message without the C++ stack, time stamp and source position that MXNet adds."""
    text = re.split(r"\n+Stack trace", str(error))[0]
    text = re.sub(
        r"Traceback \(most recent call last\):|^\s+(File \"|\[bt\]).*$", "", text, flags=re.MULTILINE
    )
    text = re.sub(r"MXNetError: |\[\d\d:\d\d:\d\d\] \S+:\d+: ", "", text)
    text = " ".join(text.split())
    return text if len(text) <= 400 else text[:397] + "..."


def _location(error: BaseException) -> str:
    """Returns the last file and line of the user's own code in the traceback, in brackets, or ""."""
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_NOT_THE_USERS)
    ]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
