"""The result file itself: one line a case, so that it stays small and diffs well."""

from __future__ import annotations

import json
from typing import Any

from gluonbench.results.documents import Document, as_data


def render(document: Document) -> str:
    entries = [f"  {json.dumps(key)}: {_value(value)}" for key, value in as_data(document).items()]
    return "{\n" + ",\n".join(entries) + "\n}\n"


def _value(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(f"    {json.dumps(item, allow_nan=False)}" for item in value) + "\n  ]"
    return json.dumps(value, allow_nan=False)
