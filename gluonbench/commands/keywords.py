"""The options of each command, which are its flags and its function's keywords alike."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from gluonbench import reports
from gluonbench.options.arguments import Arguments
from gluonbench.options.declaration import Option, Options, listed, option

if TYPE_CHECKING:
    from gluonbench.results.files.outputs import Outputs

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Destination(Options):
    output: list[Any] = option(
        (),
        f"write these files; the extension picks the format: {' '.join(reports.EXTENSIONS)}",
        "run check model profile capacity compare history report",
        "output",
        read=listed,
        metavar="FILE",
        many=True,
    )
    resume: bool = option(
        False, "continue from the .json file that --output names", "run check model", "output"
    )


def options_of(command: str) -> list[Option]:
    return [*Arguments.declared(command), *Destination.declared(command)]


def with_keywords(function: Function) -> Function:
    """Gives a function that takes `**flags` the options of the command of its name, and refuses any other."""
    own = inspect.signature(function)
    leading = {name: each for name, each in own.parameters.items() if each.kind is not each.VAR_KEYWORD}
    keywords = [
        inspect.Parameter(each.keyword, inspect.Parameter.KEYWORD_ONLY, default=each.default)
        for each in options_of(function.__name__)
        if each.keyword not in leading
    ]
    signature = own.replace(parameters=[*leading.values(), *keywords])

    @functools.wraps(function)
    def checked(*arguments: Any, **flags: Any) -> Any:
        signature.bind(*arguments, **flags)
        return function(*arguments, **flags)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return cast(Function, checked)


def outputs_of(flags: Mapping[str, Any], read: Iterable[Any] = ()) -> Outputs:
    """Returns the files of --output. It refuses a bad path now, before anything is measured."""
    from gluonbench.results.files.outputs import Outputs

    paths = map(Path, listed("output", flags.get("output")))
    outputs = Outputs({path: reports.format_of(path) for path in paths}, reports.render)
    outputs.require_usable(read)
    return outputs
