"""Picks the command, and turns every way it can end into a message and an exit status."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import gluonbench
from gluonbench import reports
from gluonbench.cli import bisect, doctor, flags, help, listing, printing
from gluonbench.cli.commands import COMMANDS, OVERALL
from gluonbench.commands.keywords import options_of
from gluonbench.common.errors import UsageError, did_you_mean
from gluonbench.common.messages import say
from gluonbench.common.secrets import with_home
from gluonbench.options.declaration import Option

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
        if is_unknown and self.prog.endswith(" profile"):
            hint = " The script's own arguments follow --."
        raise UsageError(f"{message}.{hint} See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    of_script = {}
    if words[:1] == ["profile"] and "--" in words:
        words, of_script = words[: words.index("--")], {"args": words[words.index("--") + 1 :]}
    words = list(map(with_home, words))  # a report's commands have ~ for home
    if "--debug" in words:
        os.environ["GLUONBENCH_DEBUG"] = "1"
    previous = {number: signal.getsignal(number) for number in _STOPPING}
    for number, handler in previous.items():
        if handler != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    try:
        return _dispatch(words, of_script)
    except KeyboardInterrupt as interruption:
        _show_finished_part(interruption)
        can_resume = getattr(interruption, "can_resume", False)
        _complain("interrupted; --resume goes on from here" if can_resume else "interrupted")
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("GLUONBENCH_DEBUG"):
            raise
        _show_finished_part(error)
        _complain(_complaint(error))
        return bisect.CANNOT_BE_TESTED if "--bisect" in words else 2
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
    """Raises KeyboardInterrupt once. A second Ctrl-C must not cut short the saving and the stopping."""
    for number in _STOPPING:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _dispatch(words: list[str], of_script: dict[str, Any]) -> int:
    is_named = bool(words) and not words[0].startswith("-")
    name = words[0] if is_named else "run"
    if name not in COMMANDS:
        raise UsageError(f"unknown command {name!r}.{_hint_for(name)} See `gluonbench --help`.")
    parser = _parser(name, is_named)
    if not words:
        printing.write(help.text(name, _options(name), is_named, is_full=False))
        return 2
    options = vars(parser.parse_args(words[1:] if is_named else words))
    del options["debug"]
    if shell := options.pop("completion", None):
        printing.write(_completion(shell))
        return 0
    return _execute(name, {key: value for key, value in options.items() if value is not None} | of_script)


def _hint_for(word: str) -> str:
    """Returns what the user may have meant by a first word that is no command."""
    quoted, ending = shlex.quote(word), os.path.splitext(word)[1].lower()
    if ending == ".py":
        return f" For a script, write `gluonbench profile {quoted}`, and for benchmarks, --load {quoted}."
    if word.endswith("-symbol.json"):
        return f" For a network, write `gluonbench model {quoted}`."
    if ending in (".yaml", ".yml", ".csv", ".json"):
        return f" For a suite, write --suite {quoted}, and for a result, `gluonbench report {quoted}`."
    return did_you_mean(word, COMMANDS) or f" To measure a benchmark, write --op {quoted}."


def _execute(name: str, options: dict[str, Any]) -> int:
    if name == "list":
        return listing.execute(**options)
    if name == "doctor":
        return doctor.execute(**options)
    format_name, is_bisecting = options.pop("format", "table"), options.pop("bisect", False)
    document = getattr(gluonbench, name)(**options)
    printing.write(reports.render(document, format_name))
    return bisect.bisect_status(document) if is_bisecting else int(document.exit_status)


def _completion(shell: str) -> str:
    import shtab

    whole = _parser("run", is_named=False)
    commands = whole.add_subparsers()
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.job, parents=[_parser(name, is_named=True)], add_help=False)
    for parser in [whole, *commands.choices.values()]:
        for action in parser._actions:
            if re.search(r"FILE|DIR|ENV|\.json", str(action.metavar)):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    return shtab.complete(whole, shell)


def _parser(name: str, is_named: bool) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    parser = _Parser(
        prog=f"gluonbench {name}" if is_named else "gluonbench",
        add_help=False,
        allow_abbrev=False,  # an abbreviation would break when a flag is added
    )

    class Help(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
            printing.write(help.text(name, _options(name), is_named, is_full=flag == "--help"))
            parser.exit()

    parser.add_argument(
        "-h", "--help", action=Help, nargs=0, dest=argparse.SUPPRESS, default=argparse.SUPPRESS
    )
    for argument, form in {**OVERALL, **command.own_arguments}.items():
        if argument != "--completion" or not is_named:
            parser.add_argument(argument, **form)
    flags.add(parser, _options(name))
    return parser


def _options(command: str) -> list[Option]:
    return [*options_of(command), *(each for each in flags.PRINTING if command in each.commands.split())]


def _show_finished_part(ending: BaseException) -> None:
    if hasattr(ending, "document"):
        say(reports.render(ending.document, "table").rstrip("\n"))


def _complain(text: str) -> None:
    say(f"gluonbench: {text}")
