"""The suite format. Run as a module, it prints configs/suite.schema.json."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, WithJsonSchema

from gluonbench.common.parameters import MODES, whole

FORMAT = 1


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _words(texts: list[str]) -> list[str]:
    """`small, fast` is two words. An expression stays whole, and so does `conv (3, 3)`."""
    lists = ([text] if text.startswith("=") else _WORD.findall(text) for text in texts)
    return [word.strip() for words in lists for word in words]


_WORD = re.compile(r"(?:\([^()]*\)|[^,;|])+")
_TEXTS = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
Texts = Annotated[list[str], BeforeValidator(_listed), WithJsonSchema(_TEXTS)]
Words = Annotated[Texts, AfterValidator(_words)]
Mode = Annotated[str, WithJsonSchema({"anyOf": [{"enum": list(MODES)}, {"type": "string", "pattern": "^="}]})]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Output(_Strict):
    """What one output must be."""

    shape: list[int | str] | str | int | None = Field(default=None, description="Such as [8, 3] or 8x3.")
    dtype: str | None = None


class Expect(Output):
    """What the case must give. `shape` and `dtype` are those of its first output."""

    outputs: list[Output] = Field(default=[], description="Every output, in order.")
    failure: StrictBool | str = Field(
        default=False, description="The case must fail: true, words that the reason holds, or `wrong values`."
    )


class Entry(_Strict):
    """One case, or with a matrix many. A value that begins with `=` is an expression."""

    name: str | None = Field(
        default=None, description="`{axis}` stands for the value of an axis or a variable."
    )
    benchmark: str | None = Field(default=None, description="A built-in benchmark, or a class from `load`.")
    candidate: str | None = Field(
        default=None, description="The benchmark that a check's candidate runs instead."
    )
    parameters: dict[str, Any] = Field(default={}, description="`gluonbench list NAME` shows a benchmark's.")
    vars: dict[str, Any] = Field(default={}, description="Variables for expressions, computed in order.")
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        default={}, description="One case for each combination. The key `a, b` takes pairs of values."
    )
    exclude: list[dict[str, Any] | str] = Field(
        default=[], description="Combinations to leave out: values of axes, or a condition."
    )
    mode: Mode | None = None
    env: dict[str, Annotated[StrictBool | str, BeforeValidator(whole)]] = Field(
        default={}, description="Environment variables for this case alone."
    )
    tags: Words = Field(default=[], description="For --tag.")
    preset: Words = Field(default=[], description="For --preset. A preset is also a tag.")
    expect: Expect = Expect()
    tolerance: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(
        default={}, description="The relative error that --verify allows, by dtype."
    )
    metrics: dict[str, str] = Field(
        default={},
        description="Amounts per forward call: `gflops` (operations), `bandwidth` (bytes), or any name.",
    )
    provenance: Any = Field(default=None, description="Where the case comes from; carried into the results.")
    primary: bool = Field(default=False, description="The headline case.")
    op: str | None = Field(default=None, description="For a layer of a model, its operator.")
    count: int = Field(default=1, ge=1, description="For a layer of a model, how often it occurs there.")


class Suite(_Strict):
    """A gluonbench suite."""

    json_schema: str | None = Field(default=None, alias="$schema")
    format: int = Field(default=FORMAT, ge=1, le=FORMAT, description="The version of this format.")
    name: str | None = None
    description: str | None = None
    provenance: Any = Field(default=None, description="For the cases that state none.")
    load: Texts = Field(
        default=[], description="Python files or folders with benchmarks, relative to this file."
    )
    defaults: Entry = Field(default=Entry(), description="What all cases share.")
    cases: list[Entry] = Field(min_length=1)


def json_schema() -> str:
    schema = Suite.model_json_schema()
    for model in [schema, *schema["$defs"].values()]:
        for field in model["properties"].values():
            field.pop("title", None)
            field.pop("default", None)
    entry = schema["$defs"]["Entry"]["properties"]
    entry["env"]["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    entry["metrics"]["additionalProperties"] = {"type": ["string", "number"]}
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2) + "\n"


if __name__ == "__main__":
    print(json_schema(), end="")
