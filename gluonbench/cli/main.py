"""Picks the command, and turns every way it can end into a message and an exit status."""

from __future__ import annotations

import argparse
import importlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from gluonbench import __version__, reports
from gluonbench.cli import flags, printing
from gluonbench.commands.keywords import options_of
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.messages import say
from gluonbench.common.secrets import with_home
from gluonbench.options.declaration import Option

COMMANDS = {
    "run": "measure benchmarks (the default)",
    "list": "show the benchmarks with their parameters, or a suite's cases",
    "check": "measure two builds or settings in turns, and judge",
    "compare": "judge two saved runs",
    "history": "find the night on which saved results got slower",
    "model": "time a network, whole and layer by layer",
    "capacity": "find the batch size, processes and threads that serve a network best",
    "report": "render saved results again, and join shards",
    "doctor": "show what is installed, what is wrong, and how to mend it",
}
INTERRUPTED = 130
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _, is_unknown, rest = message.partition("unrecognized arguments: ")
        word = next((each for each in rest.split() if each.startswith("-")), "").partition("=")[0]
        own = [
            flag.lstrip("-") for action in self._actions for flag in action.option_strings if flag[1] == "-"
        ]
        homes = [name for name in COMMANDS if any(word in each.flags for each in _options(name))]
        hint = did_you_mean(word.lstrip("-"), own, "--") if is_unknown and word else ""
        hint = f" {word} is a flag of {', '.join(homes)}." if homes else hint
        raise UsageError(f"{message}.{hint} See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(map(with_home, sys.argv[1:] if argv is None else argv))  # as a report's commands have it
    if "--debug" in words:
        os.environ["GLUONBENCH_DEBUG"] = "1"
    previous = {number: signal.getsignal(number) for number in _STOPPING}
    for number, handler in previous.items():
        if handler != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    try:
        return _dispatch(words)
    except KeyboardInterrupt as interruption:
        _show_finished_part(interruption)
        _complain(
            "interrupted" + ("; --resume goes on from here" * getattr(interruption, "can_resume", False))
        )
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("GLUONBENCH_DEBUG"):
            raise
        _show_finished_part(error)
        _complain(_complaint(error))
        return 125 if "--bisect" in words else 2
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _complaint(error: Exception) -> str:
    if isinstance(error, UsageError | OSError):
        return f"error: {error}"
    if isinstance(error, MemoryError):
        return (
            f"error: out of memory. {str(error).rstrip('.') or 'An array is too large'}. Try a smaller size."
        )
    return f"internal error: {error!r}. --debug shows where."


def _interrupt(*_: object) -> NoReturn:
    """Once only: a second Ctrl-C must not cut short the saving and the stopping of workers."""
    for number in _STOPPING:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _dispatch(words: list[str]) -> int:
    is_named = bool(words) and not words[0].startswith("-")
    name = words[0] if is_named else "run"
    if name not in COMMANDS:
        hint = did_you_mean(name, COMMANDS) or f" To measure a benchmark, write --op {name}."
        raise UsageError(f"unknown command {name!r}.{hint} See `gluonbench --help`.")
    parser = _parser(name, is_named)
    if not words:
        parser.print_help()
        return 2
    options = vars(parser.parse_args(words[1:] if is_named else words))
    del options["debug"]
    if shell := options.pop("completion", None):
        printing.write(_completion(shell))
        return 0
    return _command(name).execute(**{name: value for name, value in options.items() if value is not None})


def _command(name: str) -> Any:
    return importlib.import_module(f"gluonbench.cli.{name}_command")


def _completion(shell: str) -> str:
    import shtab

    whole = _parser("run", is_named=False)
    commands = whole.add_subparsers()
    for name, job in COMMANDS.items():
        commands.add_parser(name, help=job, parents=[_parser(name, is_named=True)], add_help=False)
    for parser in [whole, *commands.choices.values()]:
        for action in parser._actions:
            if re.search(r"FILE|DIR|ENV|\.json", str(action.metavar)):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    return shtab.complete(whole, shell)


def _parser(name: str, is_named: bool) -> argparse.ArgumentParser:
    command = _command(name)
    overview = "commands:\n" + "\n".join(f"  {each:10}{job}" for each, job in COMMANDS.items())
    parser = _Parser(
        prog=f"gluonbench {name}" if is_named else "gluonbench",
        usage=f"%(prog)s {command.USAGE if is_named else '[COMMAND] [options]'}",
        description=command.__doc__ if is_named else f"Benchmarks for Apache MXNet.\n\n{overview}",
        epilog=f"examples:\n{command.EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation would break when a flag is added
    )
    parser.add_argument("--version", action="version", version=f"gluonbench {__version__}")
    parser.add_argument("--debug", action="store_true", help="show tracebacks, and what workers print")
    getattr(command, "add_own_arguments", lambda parser: None)(parser)
    flags.add(parser, _options(name))
    if not is_named:
        parser.add_argument(
            "--completion",
            choices=("bash", "zsh", "tcsh"),
            help="print a script that completes commands and flags",
        )
    return parser


def _options(command: str) -> list[Option]:
    return [*options_of(command), *(each for each in flags.PRINTING if command in each.commands.split())]


def _show_finished_part(ending: BaseException) -> None:
    if hasattr(ending, "document"):
        say(reports.render(ending.document, "table").rstrip("\n"))


def _complain(text: str) -> None:
    say(f"gluonbench: {text}")
