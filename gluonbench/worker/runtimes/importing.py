"""Imports MXNet on Pythons and NumPys newer than it, and with CUDA libraries that came from wheels."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import functools
import glob
import os
import sys
from typing import Any, Callable

# In dependency order. cuDNN opens its other parts by name later, so they must be loaded already.
CUDA_LIBRARIES = (
    "cuda_runtime/lib/libcudart.so.11*",
    "cublas/lib/libcublasLt.so.11",
    "cublas/lib/libcublas.so.11",
    "cufft/lib/libcufft.so.10",
    "curand/lib/libcurand.so.10",
    "cusparse/lib/libcusparse.so.11",
    "cusolver/lib/libcusolver.so.11",
    "cuda_nvrtc/lib/libnvrtc-builtins.so.11*",
    "cuda_nvrtc/lib/libnvrtc.so.11*",
    "nvtx/lib/libnvToolsExt.so.1",
    "nccl/lib/libnccl.so.2",
    "cudnn/lib/libcudnn.so.8",
    "cudnn/lib/libcudnn_*_infer.so.8",
    "cudnn/lib/libcudnn_*_train.so.8",
)


def prepare_on_import(then: Callable[[], None] = lambda: None) -> None:
    """Prepares for MXNet when anyone imports it, and calls `then` once it is there."""
    sys.meta_path.insert(0, _Finder(then))


class _Finder:
    def __init__(self, then: Callable[[], None]) -> None:
        self._then = then

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "mxnet":
            return None
        others = [each for each in sys.meta_path if hasattr(each, "find_spec") and type(each) is not _Finder]
        spec: Any = next(filter(None, (each.find_spec(name, path) for each in others)), None)
        if spec is not None and spec.loader is not None:  # a bare folder of that name has none
            spec.loader = copy.copy(spec.loader)
            spec.loader.exec_module = functools.partial(self._load, spec.loader.exec_module)
        return spec

    def _load(self, execute: Callable[[Any], None], module: Any) -> None:
        _restore_numpy_aliases()
        _load_cuda_wheels(os.path.dirname(os.path.dirname(module.__file__)))
        execute(module)
        sys.meta_path.remove(self)
        self._then()


def missing_package(error: BaseException) -> str | None:
    """Returns the package whose import has failed, unless that is a part of one that is there."""
    name = (error.name or "") if isinstance(error, ModuleNotFoundError) else ""
    return name if name and "." not in name else None


def advice(error: BaseException) -> str:
    """Returns the way out of a failed import as a further sentence, or nothing."""
    name = missing_package(error)
    return f". Install it there, or add it to a managed environment with --with {name}" if name else ""


def _restore_numpy_aliases() -> None:
    import numpy as np

    # NumPy 1.24 removed these. NumPy 2 removed too much more for aliases to help.
    if (1, 24) <= tuple(int(part) for part in np.__version__.split(".")[:2]) < (2, 0):
        for builtin in (bool, int, float, object):
            vars(np).setdefault(builtin.__name__, builtin)


def _load_cuda_wheels(site_packages: str) -> None:
    """Only beside a CUDA 11 wheel of MXNet: another build keeps the libraries it was linked with."""
    site = glob.escape(site_packages)
    if not glob.glob(os.path.join(site, "mxnet_cu11*.dist-info")):
        return
    for pattern in CUDA_LIBRARIES:
        for path in sorted(glob.glob(os.path.join(site, "nvidia", pattern)), reverse=True):
            with contextlib.suppress(OSError):  # MXNet's own import then names what is missing
                ctypes.CDLL(path, mode=ctypes.RTLD_GLOBAL)
