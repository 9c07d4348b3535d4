"""The report of `profile`."""

from __future__ import annotations

from gluonbench.common import units
from gluonbench.reports import block_tree, environment
from gluonbench.reports.kinds import shared
from gluonbench.reports.report import Cell, Fact, Report, Row, Section, Sentences, Table
from gluonbench.reports.text import Message
from gluonbench.results.blocks import BACKWARD, DATA, FORWARD, OTHER, UPDATE
from gluonbench.results.script_profile import ScriptProfile

_TITLES = {
    DATA: "Waiting for data",
    FORWARD: "Forward",
    BACKWARD: "Backward",
    UPDATE: "Update",
    OTHER: "The rest",
}
_LARGEST_GAP = 0.25


def report(profile: ScriptProfile) -> Report:
    step_s = sum(profile.step_s.values())
    where = [environment.summary(profile.environment)] if profile.environment else []
    rows = [
        Row(_TITLES.get(part, part), _cells(seconds, seconds / step_s))
        for part, seconds in profile.step_s.items()
        if seconds
    ]
    overlap = (
        f"Another {units.seconds(profile.overlap_s)} of data, update and the rest pass while MXNet is still "
        "computing, and so cost nothing."
    )
    table = Table("Part of a step", rows, ("Time", "Share"), notes=[overlap] if profile.overlap_s else [])
    sections = [
        Section([Fact("Where", where)]),
        Section([table] if rows else [], "A typical step"),
        *block_tree.sections(profile.blocks),
        Section([Sentences(notes)] if (notes := _notes(profile)) else []),
    ]
    return shared.assembled(profile, _outcome(profile), sections)


def _cells(seconds: float, share: float) -> dict[str, Cell]:
    return {"Time": Cell(units.seconds(seconds), seconds), "Share": Cell(f"{share:.1%}", share, bar=share)}


def _outcome(profile: ScriptProfile) -> tuple[str, str]:
    failure = f"{profile.name} failed: {profile.script_error}".rstrip(".")
    if not profile.steps and profile.script_error:
        return "bad", f"{failure}. It had not called a Gluon block by then"
    if not profile.steps:
        why = "called no Gluon block on arrays" if profile.environment else "did not import MXNet"
        return "doubtful", f"Nothing was measured: {profile.name} {why} in its own process"
    step = (
        f"A {'training' if profile.is_training else 'forward'} step of {profile.name} takes "
        f"{units.seconds(sum(profile.step_s.values()))}, measured over {units.counted(profile.steps, 'step')}"
    )
    if profile.script_error:
        return "bad", f"{failure}. {step} before that"
    return "doubtful" if profile.exit_status else "good", step


def _notes(profile: ScriptProfile) -> list[str]:
    lines: list[str] = [Message(f"Note: {note.rstrip('.')}.") for note in profile.notes]
    computing_s = profile.step_s.get(FORWARD, 0) + profile.step_s.get(BACKWARD, 0)
    share = sum(block.total_s for block in profile.blocks if not block.path) / (computing_s or 1)
    if profile.blocks and abs(share - 1) > _LARGEST_GAP:
        lines.append(
            f"Timed alone, the blocks take {share:.0%} of the script's forward and backward time. Code "
            "outside any block, the state of the caches or a busy machine can cause that."
        )
    if profile.suite_share:
        lines.append(
            f"The saved suite covers {profile.suite_share:.0%} of a step's forward and backward time."
        )
    return lines
