"""The report of `history`."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from statistics import median

from gluonbench.common import units
from gluonbench.common.text import value_text
from gluonbench.judge.history.bisecting import OLD_BUILD
from gluonbench.judge.stats.changes import LEAST_NIGHTS
from gluonbench.reports import overview
from gluonbench.reports.charts import timelines
from gluonbench.reports.kinds import shared
from gluonbench.reports.report import Charts, Code, Fact, Report, Section, Sentences, Table
from gluonbench.reports.text import Message, Prose, command_text, shortened
from gluonbench.results.history import EVERYTHING, Breakage, Change, History

_MOST_COMMANDS, _MOST_SETUPS, _MOST_BREAKAGES = 3, 8, 20
_BREAKAGES = {
    "broke": "broke",
    "differs": "gave other values",
    "heavier": "needed more memory",
    "open": "could not be compared",
}
_EVERYTHING_NOTE = Prose(
    "`everything` is what all cases shared, which may be the machine or the build. "
    "A case's own ratio comes on top of it."
)
_COMMAND_NOTE = Prose(
    "Each command is for `git bisect run`, in your source tree. It builds every commit first, "
    "and --build says how."
)


def report(history: History) -> Report:
    def span(change: Change) -> tuple[int, int]:
        nights = history.series[change.series].nights
        return nights[change.end], nights[change.start]

    steps = sorted([*history.shifts, *history.steps], key=span, reverse=True)
    sections = [Section(_setups(history))]
    sections += [_breakages(*group) for group in itertools.groupby(history.breakages, _breakages_title)]
    sections += [_steps(history, group) for _, group in itertools.groupby(steps, span)]
    if history.drifts:
        rows = [_row(history, each, Between=_between(each)) for each in history.drifts]
        table = Table.of("Case", rows, words=("Phase", "Between", "Remark"))
        sections.append(Section([table], "Slow drifts", is_headed_in_terminal=True))
    sections.append(Section([Charts(lambda: timelines.charts(history))]))
    if notes := _notes(history):
        sections.append(Section([Sentences(notes)]))
    return shared.assembled(history, _outcome(history), sections)


def _is_judged(history: History) -> list[bool]:
    return [each.is_judged for each in history.series if each.id != EVERYTHING]


def _hidden_percent(history: History) -> float:
    """Returns the size of a step that the noise of a typical series can hide."""
    ratios = [each.least_step for each in history.series if each.least_step and each.id != EVERYTHING]
    return 100 * (median(ratios or [1.0]) - 1)


def _outcome(history: History) -> tuple[str, str]:
    """Returns the tone and the headline: what broke, what keeps the gate from a verdict, and the times."""
    standing = Counter((each.verdict, each.is_new) for each in history.breakages if not each.is_undone)
    said = [
        f"{units.counted(count, 'case')} {_BREAKAGES[verdict]}"
        + ("" if is_new else " from the first night on")
        for (verdict, is_new), count in sorted(standing.items(), key=lambda item: not item[0][1])
    ]
    tone, times = _outcome_of_times(history)
    if not (said or history.doubts or history.has_failed):
        return tone, times
    text = "; ".join([*said, *history.doubts, times[0].lower() + times[1:]])
    if history.has_failed:
        return "bad", f"Failed: {text}"
    return "doubtful", f"Undecided: {text}" if history.doubts else text


def _outcome_of_times(history: History) -> tuple[str, str]:
    among = units.counted(len(history.nights), "night")
    is_untimed = history.nights and not any(setup.get("times", True) for setup in history.setups)
    if is_untimed and not history.changes:
        return "good", f"No times were compared in {among}"
    if not history.series and history.nights:
        return "doubtful", "No result file has times"
    if not history.series:
        return "doubtful", "No result file could be used"
    if not any(_is_judged(history)):
        return "doubtful", f"Too early to tell after {among}: a series needs {2 * LEAST_NIGHTS}"
    counts = {"step": history.steps, "shift": history.shifts, "drift": history.drifts}
    found = ", ".join(units.counted(len(each), noun) for noun, each in counts.items() if each)
    if failing := sum(each.fails for each in history.changes):
        return "bad", f"{units.counted(failing, 'recent slowdown')}; {found} in {among}"
    if not found and (hidden := _hidden_percent(history)) > 2 * history.settings.get("threshold", 5):
        return "doubtful", f"No step or drift shows in {among}, but the noise could hide one of {hidden:.0f}%"
    stands = any(each.ratio > 1 and not (each.is_undone or each.accepted) for each in history.changes)
    return "doubtful" if stands else "good", f"{found or 'No step or drift'} in {among}"


def _setups(history: History) -> list[Fact]:
    """Describes each setup by what tells it from the others."""
    setups, lines = history.setups, []
    keys = dict.fromkeys(key for each in setups for key in each)
    telling = [key for key in keys if any(each.get(key) != setups[0].get(key) for each in setups)]
    for number, setup in list(enumerate(setups))[-_MOST_SETUPS:]:
        days = [night.created[:10] for night in history.nights if night.setup == number]
        traits = [
            f"{key} {shortened(value_text(setup.get(key)), 15 if key.endswith('sha256') else 80)}"
            for key in telling or ("kind", "ctx", "processor")
            if setup.get(key) is not None
        ]
        said = f"{units.counted(len(days), 'night')} from {days[0]} to {days[-1]}; {', '.join(traits)}"
        name = f"Setup {number + 1}" if len(setups) > 1 else "Measured"
        lines.append(Fact(name, [said], is_named_in_terminal=True))
    return lines


def _breakages_title(breakage: Breakage) -> str:
    if breakage.before is None:
        return f"{breakage.created[:10]}, in {breakage.after_label or PurePath(breakage.after).name}"
    return f"{breakage.created[:10]}, between {_between(breakage)}"


def _breakages(title: str, breakages: Iterable[Breakage]) -> Section:
    rows = []
    for each in sorted(breakages, key=lambda each: (not each.fails, not each.is_new)):
        case = ": ".join(filter(None, [each.name or each.id, shortened(each.reason or "", 200)]))
        remark = "FAILS" if each.fails else "mended later" if each.is_undone else ""
        rows.append((case, {"Verdict": each.verdict, "Remark": remark}))
    rest = rows[_MOST_BREAKAGES:]
    notes = [f"--format csv lists {len(rest):,} more."] if rest else []
    table = Table.of("Case", rows[:_MOST_BREAKAGES], words=("Verdict", "Remark"), notes=notes)
    return Section([table], title, is_headed_in_terminal=True)


def _between(change: Change | Breakage) -> str:
    ends = (change.before_label, change.before or ""), (change.after_label, change.after)
    names = [label or PurePath(file).name for label, file in ends]
    return " and ".join(names if names[0] != names[1] else [file for _, file in ends])


def _steps(history: History, steps: Iterable[Change]) -> Section:
    """Shows the steps that lie between the same two nights."""
    changes = sorted(steps, key=lambda each: (each.id != EVERYTHING, -each.ratio))
    commands: dict[str, str] = {}
    for each in changes:
        if each.command:
            commands.setdefault(each.id, command_text(each.command))
    table = Table.of("Case", [_row(history, each) for each in changes], words=("Phase", "Remark"))
    title = f"{changes[0].created[:10]}, between {_between(changes[0])}"
    code = Code("sh", list(commands.values())[:_MOST_COMMANDS])
    return Section([table, code], title, is_headed_in_terminal=True)


def _row(history: History, change: Change, **more: str) -> tuple[str, dict[str, str]]:
    remarks = [
        mark for mark, applies in (("FAILS", change.fails), ("undone later", change.is_undone)) if applies
    ]
    if change.accepted:
        remarks.append(f"accepted: {shortened(change.accepted, 40)}")
    return history.series[change.series].name or change.id, {
        "Phase": change.phase,
        "Ratio": units.three_digits(change.ratio),
        "95% interval": overview.interval_text(change.low, change.high),
        "Remark": "; ".join([*remarks, *change.notes]),
        **more,
    }


def _notes(history: History) -> list[str]:
    judged = _is_judged(history)
    lives = Counter((each.id, each.phase, history.nights[each.nights[0]].setup) for each in history.series)
    restarted = len({key[0] for key, count in lives.items() if count > 1})
    commands = " ".join(each.command or "" for each in history.steps)
    notes = []
    if any(judged):
        notes.append(
            f"A ratio is after over before, and counts past {history.settings.get('threshold', 5):g}%. "
            f"A step shows once it has lasted {LEAST_NIGHTS} nights."
        )
    if (hidden := _hidden_percent(history)) > history.settings.get("threshold", 5):
        notes.append(
            f"In a typical series, a step under {hidden:.0f}% can go unseen. "
            "More nights see smaller steps, and so do checks in place of runs."
        )
    if any(each.id == EVERYTHING for each in history.changes):
        notes.append(_EVERYTHING_NOTE)
    if commands.strip():
        notes.append(_COMMAND_NOTE)
    if OLD_BUILD in commands:
        notes.append(f"In place of {OLD_BUILD}, name a wheel or a built tree from before the step.")
    if len(history.setups) > 1:
        notes.append(f"These files are of {len(history.setups)} setups, which are never compared.")
    if restarted:
        cases = units.counted(restarted, "case")
        notes.append(f"The series of {cases} began anew, since the work, mode or threads changed.")
    if any(judged) and not all(judged):
        notes.append(f"{judged.count(False):,} of {len(judged):,} series are too short to judge.")
    return [*notes, *(Message(f"Left out: {why}") for why in history.left_out.values())]
