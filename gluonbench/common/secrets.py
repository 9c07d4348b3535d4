"""Keeps credentials, the home folder and unknown environment values out of files that may be shared."""

from __future__ import annotations

import hashlib
import os
import re
from typing import Mapping

HIDDEN = "<hidden>"
_RELEVANT = re.compile(
    r"(MXNET|OMP|GOMP|KMP|MKL|MKLDNN|DNNL|ONEDNN|OPENBLAS|MALLOC|CUDNN)_\w+"
    r"|CUDA_(VISIBLE_DEVICES|LAUNCH_BLOCKING|DEVICE_ORDER)|NVIDIA_TF32_OVERRIDE|LD_PRELOAD|GLIBC_TUNABLES"
)
# The variables of MXNet and its libraries that take a word or a path, and hold no secret.
_HARMLESS = re.compile(
    r"MXNET_(ENGINE_TYPE|(CPU|CPU_PINNED|GPU)_MEM_POOL_TYPE|SUBGRAPH_BACKEND|USE_OPERATOR_TUNING|LIBRARY_PATH)"
    r"|OMP_(PROC_BIND|PLACES|SCHEDULE|WAIT_POLICY|STACKSIZE)|GOMP_(CPU_AFFINITY|SPINCOUNT|STACKSIZE)"
    r"|KMP_(AFFINITY|BLOCKTIME|HW_SUBSET|LIBRARY|STACKSIZE)|MKL_(ENABLE_INSTRUCTIONS|CBWR|THREADING_LAYER)"
    r"|(MKLDNN|DNNL|ONEDNN)_(MAX_CPU_ISA|CPU_ISA_HINTS|DEFAULT_FPMATH_MODE|VERBOSE)|OPENBLAS_CORETYPE"
    r"|CUDA_(VISIBLE_DEVICES|DEVICE_ORDER)|MALLOC_CONF|LD_PRELOAD|GLIBC_TUNABLES"
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH|(KEY|PASS|PWD|PIN)(_|$)")
_SWITCH = re.compile(r"[01]?|true|false|on|off|yes|no", re.IGNORECASE)
_NUMBERS = re.compile(r"\s*-?\d{1,12}(\.\d{1,12}|(,\d{1,4})+)?\s*")
_SMALL_NUMBER = re.compile(r"\d{1,3}")  # in an unknown variable, a longer one could be an account number
_PATH_START = r"(?:(?<![\w./~-])|(?<=://))"


def without_credentials(text: str) -> str:
    """Drops the user, password and query of every URL in `text`."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", text)


def without_home(text: str) -> str:
    """Writes the home folder as `~`."""
    home = os.path.expanduser("~")
    if "/" not in text or os.path.basename(home) not in text:
        return text
    for folder in {home, os.path.realpath(home)} - {"/", "~"}:
        text = re.sub(rf"{_PATH_START}{re.escape(folder)}(?![\w-]|\.\w)", "~", text)
    return text


def with_home(text: str) -> str:
    """Expands `~/` wherever a path may begin, as in `data=~/x.npy`, which not every shell does."""
    return re.sub(rf"{_PATH_START}~/", lambda found: os.path.expanduser(found[0]), text)


def relevant_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that may affect MXNet, with their real values."""
    return {name: environment[name] for name in sorted(environment) if _RELEVANT.fullmatch(name)}


def masked(variables: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables with every value hidden that is not known to be harmless."""
    return {
        name: without_credentials(value) if _is_harmless(name, value) else HIDDEN
        for name, value in variables.items()
    }


def marks(variables: Mapping[str, str]) -> dict[str, str]:
    """Returns a digest of each hidden value: long enough to notice a change, too short to reveal the value.

    A variable whose name suggests a secret gets none.
    """
    return {
        name: hashlib.sha256(ascii((name, value)).encode()).hexdigest()[:4]
        for name, value in variables.items()
        if not _is_harmless(name, value) and not _SECRET_NAME.search(name.upper())
    }


def _is_harmless(name: str, value: str) -> bool:
    if _HARMLESS.fullmatch(name) or _SWITCH.fullmatch(value) or value.startswith(HIDDEN[:-1]):
        return True
    numbers = _NUMBERS if _RELEVANT.fullmatch(name) else _SMALL_NUMBER
    return bool(numbers.fullmatch(value)) and not _SECRET_NAME.search(name.upper())
