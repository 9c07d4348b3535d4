"""Writes gluonbench/__init__.pyi, from which editors and type checkers know each function's keywords.

Run `python tests/write_stub.py` after you add or change an option. A test fails until you have.
"""

import inspect
import subprocess
import sys
import textwrap
from pathlib import Path

import gluonbench
from gluonbench.commands.keywords import options_of
from gluonbench.options.values import integer

STUB = Path(__file__).parents[1] / "gluonbench" / "__init__.pyi"
HEAD = f"""\
# Written by tests/write_stub.py from the declared options. Do not edit.
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from gluonbench.commands import documents
from gluonbench.commands.check import Named
from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.results.files.storage import Source
from gluonbench.worker.arrays.tensors import get_mx_ndarray
from gluonbench.worker.benchmarks.benchmark import Benchmark

__all__ = {gluonbench.__all__}
__version__: str
_Path = str | os.PathLike[str]
"""
# Those that take more from Python than a flag can say, such as a class, an array or an mx.Context.
OWN_TYPES = {
    **dict.fromkeys(("op", "baseline_op", "candidate_op", "model", "input", "dtype", "ctx"), "Any"),
    "sweep": "Mapping[str, Iterable[Any]] | None",
    "shard": "str | tuple[int, int] | None",
}


def type_of(option):
    if option.keyword in OWN_TYPES:
        return OWN_TYPES[option.keyword]
    if isinstance(option.default, bool):
        return "bool"
    if option.example:
        found = "Mapping[str, Any]"
    elif option.choices:
        found = f"Literal{list(option.choices)}"
    elif option.parse is not str:
        found = "int" if option.parse is integer else "float"
    else:
        found = "_Path" if any(word in (option.metavar or "") for word in ("FILE", "DIR", "ENV")) else "str"
    if option.many:
        found = f"{found} | Sequence[{found}]"
    return f"{found} | None" if option.default is None else found


def definition(name):
    function = getattr(gluonbench, name)
    own = inspect.signature(function.__wrapped__)
    leading = {key: each for key, each in own.parameters.items() if each.kind is not each.VAR_KEYWORD}
    parameters = [
        f"{key}: {each.annotation}" + ("" if each.default is each.empty else f" = {each.default!r}")
        for key, each in leading.items()
    ]
    keywords = [
        f"{each.keyword}: {type_of(each)} = {each.default!r}"
        for each in options_of(name)
        if each.keyword not in leading
    ]
    docstring = textwrap.indent(f'"""{inspect.getdoc(function)}\n"""', "    ")
    return (
        f"def {name}({', '.join([*parameters, '*', *keywords])}) -> {own.return_annotation}:\n{docstring}\n"
    )


def stub():
    names = [name for name in gluonbench.__all__ if gluonbench._MODULES[name].startswith("commands.")]
    text = "\n".join([HEAD, *map(definition, names)])
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", STUB]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    STUB.write_text(stub())
