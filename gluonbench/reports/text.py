"""Fits users' text, commands and the names of cases into a line of a report."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gluonbench.common.text import printable, value_text
from gluonbench.common.units import counted

WIDTH = 100
_MODE, _THREADS = "(mode)", "(threads)"  # a benchmark may have parameters of these names


class Prose(str):
    """A sentence of ours, whose backticks mark inline code. In any other string they are text."""

    CODE = re.compile(r"`([^`]+)`")


class Message(Prose):
    """A warning or a note that a document holds. It may quote users' text, so only our own terms are code."""

    CODE = re.compile(
        r"`((?:gluonbench|run|check|model|nvidia-smi)(?: [^`]+)?|\w+: (?:true|false)|format|kind|created)`"
    )


def pieces(text: str) -> list[str]:
    """Splits a text at its inline code, which gets the odd places."""
    return text.CODE.split(text) if isinstance(text, Prose) else [text]


def shortened(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most - 3]}..."


def command_text(command: str) -> str:
    """Returns a command that shlex quoted as one printable line, which bash and zsh read the same way."""

    def spelled(character: str) -> str:
        # shlex has put it between single quotes, which are closed around it.
        data = character.encode(
            "utf-8", "surrogateescape" if "\udc80" <= character <= "\udcff" else "replace"
        )
        return "'$'" + "".join(f"\\x{byte:02x}" for byte in data) + "''"

    return "".join(c if c.isprintable() else spelled(c) for c in command)


def export_lines(variables: Mapping[str, str]) -> list[str]:
    return [command_text(f"export {shlex.quote(f'{name}={value}')}") for name, value in variables.items()]


def pairs_text(values: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={value_text(value)}" for key, value in values.items())


def phase_title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def number_text(value: float) -> str:
    """Formats a figure of any size, such as a suite's own metric."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def wrapped(text: str, indent: str = "", hanging: str = "  ") -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_on_hyphens=False,
    )


def some_of(cases: Sequence[str], most: int) -> str:
    return "; ".join(cases) if len(cases) <= most else f"{len(cases)} cases, such as {cases[0]}"


def first_few(names: Sequence[str], most: int = 3) -> list[str]:
    return [*names[:most], f"and {len(names) - most:,} more"] if len(names) > most else list(names)


def by_remark(remarks: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Collects, from pairs of a remark and a case's label, the labels that share each remark."""
    found = defaultdict(list)
    for remark, label in remarks:
        found[remark].append(label)
    return found


def labels(cases: Sequence[Any]) -> list[str]:
    """Names results or comparisons by their suite's name or benchmark, and by what tells them apart."""
    peers = defaultdict(list)
    for case in cases:
        peers[case.benchmark, case.name].append(case)
    telling = {group: _telling_keys(members) for group, members in peers.items()}
    found = []
    for case in cases:
        traits = _traits(case)
        details = [
            traits[key] if key in (_MODE, _THREADS) else f"{key}={value_text(traits[key])}"
            for key in telling[case.benchmark, case.name]
            if key in traits
        ]
        found.append(" ".join([case.name or case.benchmark, *details]))
    return found


def _traits(case: Any) -> dict[str, Any]:
    ours = {_MODE: case.mode, _THREADS: getattr(case, "threads", None) and counted(case.threads, "thread")}
    return {**case.parameters, **case.env, **{key: text for key, text in ours.items() if text}}


def _telling_keys(peers: Sequence[Any]) -> list[str]:
    traits = [_traits(case) for case in peers]
    keys = dict.fromkeys(key for each in traits for key in each)
    differing = [key for key in keys if any(each.get(key) != traits[0].get(key) for each in traits)]
    # A case that never ran may have no mode and no threads, which is no difference.
    if len({each[_THREADS] for each in traits if _THREADS in each}) <= 1:
        differing = [key for key in differing if key != _THREADS]
    if len(differing) > 1 and len({case.mode for case in peers if case.mode or case.phases}) == 1:
        differing = [key for key in differing if key != _MODE]
    if differing or peers[0].name:
        return list(dict.fromkeys([*differing, *(key for case in peers for key in case.replaced)]))
    # A case without peers is named by the size of its main input, and by what was changed.
    shapes = [key for key, value in peers[0].parameters.items() if isinstance(value, list)]
    return list(dict.fromkeys([*shapes[:1], *peers[0].changed, *peers[0].env]))
