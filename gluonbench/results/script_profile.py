"""What `profile` saves: a typical step of a user's script, and the blocks that it spends its time in."""

from __future__ import annotations

from dataclasses import dataclass, field

from gluonbench.results.blocks import BlockTime
from gluonbench.results.documents import Document


@dataclass(repr=False)
class ScriptProfile(Document):
    kind: str = "profile"
    name: str = ""  # of the script
    steps: int = 0  # on which `step_s` rests
    step_s: dict[str, float] = field(default_factory=dict)  # data, forward, backward, update and other
    overlap_s: float = 0.0  # of data, update and other, which passes while MXNet computes; not in `step_s`
    is_training: bool = False
    blocks: list[BlockTime] = field(default_factory=list)  # each before its children
    suite_share: float | None = None  # of forward and backward, that --save-suite has covered
    script_error: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        if self.script_error and self.steps:
            return 1
        return 0 if self.complete and self.blocks and self.suite_share != 0 else 2
