"""Makes a case's id, which is the same for the same work on any machine and in any order."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any, Mapping

from gluonbench.common.parameters import plain

_READABLE = re.compile(r"[\w.,=+\-]{1,90}", re.ASCII)


def changed_parameters(defaults: Mapping[str, Any], parameters: Mapping[str, Any]) -> list[str]:
    return [key for key, value in parameters.items() if plain(value) != plain(defaults.get(key))]


def case_id(benchmark: str, changed: Mapping[str, Any], settings: Mapping[str, Any] | None = None) -> str:
    """Returns `nn.Dense[data=8x16,units=4]`, with a digest in the brackets if that is long or ambiguous.

    `settings` is what the case itself declares, such as a mode or environment variables.
    """
    parts = plain(changed)
    declared = {key: plain(value) for key, value in (settings or {}).items() if value}
    if not parts and not declared:
        return benchmark
    words = [_word(value) for _, value in sorted(parts.items())]
    if None not in words and set(declared) <= {"mode", "threads"}:
        pairs = [f"{key}={word}" for key, word in zip(sorted(parts), words)]
        text = ",".join([*pairs, *declared.values()])
        if _READABLE.fullmatch(text):
            return f"{benchmark}[{text}]"
    digest = hashlib.sha256(json.dumps([parts, declared], sort_keys=True).encode()).hexdigest()
    return f"{benchmark}[{digest[:12]}]"


def _word(value: Any) -> str | None:
    """Returns a spelling that no other value has, or None if there is no short one."""
    if isinstance(value, str):
        is_name = re.fullmatch(r"[A-Za-z_]\w*", value) and value not in ("true", "false", "null")
        return value if is_name else None
    if isinstance(value, list):
        if not value or not all(type(item) is int for item in value):
            return None
        return "x".join(map(str, value)) + ("x" if len(value) == 1 else "")
    return None if isinstance(value, dict) else json.dumps(value)
