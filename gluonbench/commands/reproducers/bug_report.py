"""The Markdown text that goes with a finding's script, to paste into an issue."""

from __future__ import annotations

import itertools
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gluonbench.common import secrets, units
from gluonbench.common.text import value_text
from gluonbench.reports import causes, overview
from gluonbench.reports.formats import markdown
from gluonbench.reports.formats.markdown_text import code_block, inline, literal
from gluonbench.reports.report import Table
from gluonbench.reports.text import command_text, pairs_text, phase_title
from gluonbench.results import sides
from gluonbench.results.comparison import Comparison
from gluonbench.results.documents import Check

_HEADLINES = {"slower": "is slower", "differs": "gives other values", "broke": "no longer runs"}
_NUMBER = re.compile(r"-?\d[\d.]*(?:e[-+]\d+)?")
_LEAST_VISIBLE = 1e-4  # a script prints six digits
_ALWAYS_SHOWN = (
    *("mxnet", "python", "numpy"),
    *("ctx", "gpu", "driver", "cuda", "cudnn", "threads", "processor", "system"),
)


@dataclass
class ScriptRun:
    side: str
    variables: Mapping[str, str]
    words: Sequence[str]
    printed: str | None  # where it was run


def with_script(
    check: Check, case: Comparison, title: str, script: str, runs: Sequence[ScriptRun], situation: str
) -> str:
    """`situation` is the sentence about the one that the script repeats."""
    parts = ["## To reproduce", inline(situation), f"Save this as {literal(runs[0].words[0])}."]
    if data := sorted(set(re.findall(r"beside\('([\w.-]+)'\)", script))):
        parts[-1] += f" It reads {', '.join(map(literal, data))}, which must lie beside it."
    parts.append(code_block("python", script.splitlines()))
    for run in runs:
        settings = [_quoted(f"{name}={value}") for name, value in run.variables.items()]
        command = " ".join([*(["env", *settings] if settings else []), "python", shlex.join(run.words)])
        lines = [f"$ {command_text(command)}", *(run.printed or "").splitlines()]
        parts += [f"With the {run.side}:", code_block("console", lines)]
    if runs[-1].printed is not None and not _shows_it(case, runs):
        parts += ["**The script does not reproduce the finding.** This command does:", _command(case)]
    elif case.values and "distributions" in case.values.compared:
        parts += [
            "**The results are random, so one draw proves nothing.** This compares many:",
            _command(case),
        ]
    return _whole(check, case, title, parts)


def without_script(check: Check, case: Comparison, title: str, reason: str, situation: str) -> str:
    parts = ["## To reproduce", inline(situation), f"There is no script in plain MXNet: {literal(reason)}."]
    parts.append(_command(case))
    return _whole(check, case, title, parts)


def _quoted(word: str) -> str:
    """Quotes a word for a shell, with the reader's home folder in place of ours."""
    return '"$HOME"/'.join(shlex.quote(part) for part in secrets.without_home(word).split("~/"))


def _shows_it(case: Comparison, runs: Sequence[ScriptRun]) -> bool:
    """Whether the baseline ran to the end, and the candidate printed other values or broke as it had."""
    baseline, candidate = (run.printed or "" for run in runs)
    if _has_failed(baseline):
        return False
    if _has_failed(candidate) or not (case.values and case.values.status == "differ"):
        return _has_failed(candidate) and case.verdict == "broke"
    return are_unlike(baseline, candidate, case.values.tolerance)


def _has_failed(printed: str) -> bool:
    return bool(re.search(r"^\((exit status|no end) ", printed, re.MULTILINE))


def are_unlike(first: str, second: str, tolerance: float | None) -> bool:
    """Whether two runs of a script differ by more than rounding, after the line with the version."""
    for ours, theirs in itertools.zip_longest(first.splitlines()[1:], second.splitlines()[1:], fillvalue=""):
        if ours.split(": ")[-1] == theirs.split(": ")[-1]:  # two benchmarks may name an array differently
            continue
        if not ours.startswith(" ") or _NUMBER.sub("", ours) != _NUMBER.sub("", theirs):
            return True  # only the indented lines hold values
        was, now = ([float(each) for each in _NUMBER.findall(line)] for line in (ours, theirs))
        share = max(tolerance or 0, _LEAST_VISIBLE)
        if not all(math.isclose(a, b, rel_tol=share, abs_tol=share * was[0]) for a, b in zip(was, now)):
            return True
    return False


def _command(case: Comparison) -> str:
    return code_block("sh", [command_text(case.command)]) if case.command else "It was checked from Python."


def _whole(check: Check, case: Comparison, title: str, reproducing: Sequence[str]) -> str:
    parts = [
        f"# {literal(secrets.without_home(title))} {_HEADLINES.get(case.verdict, 'needs more memory')}",
        f"The case is {literal(case.benchmark)} in {literal(case.mode or 'imperative')} mode.",
        code_block("text", [pairs_text(case.parameters)]),
        "\n".join(f"- {inline(line)}" for line in overview.established(case)),
    ]
    times = [
        (
            phase_title(name),
            {
                "Baseline": units.seconds(phase.baseline_s or 0),
                "Candidate": units.seconds(phase.candidate_s or 0),
                "Ratio (95% interval)": overview.ratio_text(phase),
            },
        )
        for name, phase in case.phases.items()
    ]
    if times:
        table = markdown.table(Table.of("Phase", times))
        parts += [table.whole(), "The two sides took turns, in several fresh pairs of processes."]
    if case.explanation:
        lines = [case.explanation.summary, *causes.evidence(case.explanation)]
        parts += ["## Cause", "\n".join(f"- {inline(line)}" for line in lines)]
    environments = check.baseline_environment, check.environment
    traits = {
        key: [value_text(each[key]) for each in environments]
        for key in _ALWAYS_SHOWN
        if environments[1].get(key)
    }
    traits.update({key: [old, new] for key, old, new in sides.differences(check)})
    rows = [(key, {"Baseline": old, "Candidate": new}) for key, (old, new) in traits.items()]
    table = markdown.table(Table.of("", rows, words=("Baseline", "Candidate")))
    return "\n\n".join(filter(None, [*parts, "## Environments", table.whole(), *reproducing])) + "\n"
