"""Fills the folder of --reproducer: a script for each finding of a check, or for each case of a run."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gluonbench.cases import command_line
from gluonbench.cases.case import Case
from gluonbench.cases.plan import Plan, in_order_of_variables
from gluonbench.cases.situations import AS_TIMED, Scope, Situation
from gluonbench.commands.reproducers import bug_report, private_data, script, situation
from gluonbench.common import messages, secrets, units
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.resources import thread_variables
from gluonbench.common.sides import SIDES
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import untimed_session
from gluonbench.results.comparison import FINDING, FIRST_CALL, MEMORY, PLAIN, VALUES, Comparison
from gluonbench.results.documents import Check, Run
from gluonbench.results.files import storage
from gluonbench.results.redaction import redacted
from gluonbench.worker.rpc import protocol

_LONGEST_NAME = 80
_PATIENCE_S = 60
_MANY_STEPS = Situation(PLAIN, {"calls": 30})  # a case that broke while it was timed may need them


def require_usable(folder: Any) -> None:
    """Makes the folder, so that a run is refused before it measures if nothing can be written there."""
    if folder is not None:
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {folder} for --reproducer: {error.strerror}.") from None
        storage.require_writable(Path(folder) / "script.py")


def for_run(run: Run, plan: Plan, target: Target) -> None:
    writer, written = _Writer(plan, [target], [run.environment]), 0
    scope = Scope(not target.is_on_gpu, is_against_reference=True)
    verified = {each.id: each.verification for each in redacted(run).results}
    for case in in_order_of_variables(plan.cases):
        try:
            if (found := verified.get(case.id)) and found.status == "failed":
                failed = writer.situation([*found.failed_situations, PLAIN][0], case, scope)
                first_reason = (found.reason or "").partition(" (in ")[0]
                remark = f"Against the NumPy reference, {first_reason}."
                text = writer.values_script(case, [case], failed, found.tolerance, remark)
            else:
                text = writer.timing_script(case, [case])
            writer.save(case, {".py": text})
            written += 1
        except CaseError as error:
            command = command_line.run_command_for(case, plan.arguments)
            instead = f" Run: {command}" if command else ""
            messages.note(f"{case.title} has no script: {error.reason}.{instead}")
    messages.note(f"wrote {units.counted(written, 'script')} to {writer.folder}")
    writer.note_stand_ins(plan.cases)


def for_check(check: Check, plan: Plan, targets: Sequence[Target]) -> None:
    check = redacted(check)
    writer, written = _Writer(plan, targets, [check.baseline_environment, check.environment]), 0
    findings = {each.id: each for each in check.comparisons if each.gate == FINDING}
    for case in in_order_of_variables(plan.matches[key].case for key in findings):
        found, match = findings[case.id], plan.matches[case.id]
        cases, about = [match.baseline, match.candidate], ""
        shows_values = found.verdict in ("broke", "differs")
        try:
            if shows_values:
                names = found.values.failed_situations if found.values else []
                failed = _MANY_STEPS if found.verdict == "broke" else AS_TIMED
                if names:
                    failed = writer.situation(names[0], cases[0], Scope.of(match, targets[0].is_on_gpu))
                about = situation.described(failed)
                tolerance = found.values.tolerance if found.values else None
                text = writer.values_script(case, cases, failed, tolerance)
            else:
                text = writer.timing_script(case, cases, _shown_for(found))
        except CaseError as error:
            messages.note(
                f"{case.title} has no script: {error.reason}. Its report gives the gluonbench command"
            )
            reason = secrets.without_home(error.reason)
            writer.save(case, {".md": bug_report.without_script(check, found, case.title, reason, about)})
            continue
        path = writer.save(case, {".py": text, ".md": None})
        runs = writer.runs(path, cases, text, are_made=shows_values)
        report, written = bug_report.with_script(check, found, case.title, text, runs, about), written + 1
        storage.write_atomically(path.with_suffix(".md"), report)
    counts = f"{units.counted(written, 'script')} and {units.counted(len(findings), 'bug report')}"
    messages.note(f"wrote {counts} to {writer.folder}")
    writer.note_stand_ins([plan.matches[key].candidate for key in findings] if written else [])


def _shown_for(found: Comparison) -> list[str]:
    """Returns what a finding's script must print beside the times."""
    phases = found.phases
    wanted = {
        MEMORY: found.memory and found.memory.heavier,
        FIRST_CALL: FIRST_CALL in phases and phases[FIRST_CALL].gate == FINDING,
        script.SLOW_CALLS: any(phase.tail and phase.tail.gate == FINDING for phase in phases.values()),
    }
    heavier = found.memory.heavier if found.memory else {}
    return [*(name for name, is_wanted in wanted.items() if is_wanted), *heavier]


@dataclass
class _Writer:
    plan: Plan
    targets: Sequence[Target]
    environments: Sequence[Mapping[str, Any]]
    _outputs: dict[tuple[int, str], str] = field(default_factory=dict)  # by side and script

    @property
    def folder(self) -> Path:
        return Path(self.plan.settings.reproducer)

    @property
    def _versions_differ(self) -> bool:
        return bool(self.environments[0]["mxnet"] != self.environments[-1]["mxnet"])

    def save(self, case: Case, texts: Mapping[str, str | None]) -> Path:
        """Writes a case's files under the first name that overwrites no other file, and returns the script's.

        `texts` are by suffix. None reserves the name of a file that the caller writes later.
        """
        # The digest keeps cases apart, and a case called `time` from hiding the module.
        name = re.sub(r"[^A-Za-z0-9]+", "-", case.title)[:_LONGEST_NAME].strip("-") or "case"
        stem = f"{name}-{hashlib.sha256(ascii(case.id).encode()).hexdigest()[:6]}"
        for number in itertools.count(1):
            path = self.folder / (f"{stem}.py" if number == 1 else f"{stem}-{number}.py")
            if all(storage.is_free_for(path.with_suffix(key), texts[key] or "") for key in texts):
                break
        for suffix, text in texts.items():
            if text is not None:
                storage.write_atomically(path.with_suffix(suffix), text)
        return path

    def note_stand_ins(self, cases: Sequence[Case]) -> None:
        if not self.plan.settings.reproducer_data and any(private_data.has_real_data(c.work) for c in cases):
            messages.note(
                "random values stand in for your weights and samples. --reproducer-data copies those"
            )

    def situation(self, name: str, case: Case, scope: Scope) -> Situation:
        return situation.named(name, self._shareable(case), scope, self.targets[0], self.plan.settings)

    def timing_script(self, case: Case, cases: Sequence[Case], shows: Collection[str] = ()) -> str:
        return self._composed(case, cases, self._statements(cases, None), shows)

    def values_script(
        self, case: Case, cases: Sequence[Case], failed: Situation, tolerance: float | None, remark: str = ""
    ) -> str:
        """Repeats a situation. It fills new memory, as the check did, only if that changes what it prints."""
        sides, remark = self._statements(cases, failed), f"{situation.described(failed)} {remark}".strip()
        texts = [
            self._composed(case, cases, sides, shows, secrets.without_home(remark))
            for shows in ([VALUES], [VALUES, script.FILLED_MEMORY])
        ]
        bare, filled = (self._printed(len(cases) - 1, cases, text) for text in texts)
        return texts[sys.platform == "linux" and bug_report.are_unlike(bare, filled, tolerance)]

    def _shareable(self, case: Case) -> Case:
        with_data = self.plan.settings.reproducer_data
        return case if with_data else case.with_work(private_data.with_shapes_only(case.work))

    def _statements(self, cases: Sequence[Case], failed: Situation | None) -> list[list[str]]:
        """Returns each side's statements. Raises CaseError where a side cannot write the case out."""
        if any(case.work.description.source is not None for case in cases):
            raise CaseError("unsupported", "it is a class of your own")
        if not all(target.is_mxnet for target in self.targets):
            raise CaseError("unsupported", "one side is not MXNet")
        settings, sides, shapes = self.plan.settings, list[list[str]](), []
        conditions = failed.as_conditions() if failed else None
        request = protocol.WriteOut(str(self.folder.absolute()), conditions, settings.reproducer_data)
        for target, case in zip(self.targets, cases):
            work = (failed or AS_TIMED).applied(self._shareable(case)).work
            try:
                with untimed_session(target, Case(work), settings) as session:
                    sides.append(session.ask(request))
                    shapes.append(session.prepared.shapes)
            except CaseError:
                # A candidate that cannot build the case gets the baseline's code, which shows how it fails.
                if not (sides and failed):
                    raise
        if failed and self._versions_differ and shapes[0] != shapes[-1]:
            raise CaseError("unsupported", "the two sides store its weights in different shapes")
        return sides

    def _composed(
        self,
        case: Case,
        cases: Sequence[Case],
        sides: Sequence[Sequence[str]],
        shows: Collection[str],
        remark: str = "",
    ) -> str:
        is_baseline = (
            f"mx.__version__ == {self.environments[0]['mxnet']!a}"
            if self._versions_differ
            else "'baseline' in sys.argv"
        )
        return script.composed(
            case.title, sides, is_baseline, self._shared(cases), shows, self.environments, remark
        )

    def runs(
        self, path: Path, cases: Sequence[Case], text: str, are_made: bool
    ) -> list[bug_report.ScriptRun]:
        """Returns how to run a script on each side, and with `are_made` also what it prints there."""
        found, shared = [], self._shared(cases)
        for side, (name, variables) in enumerate(zip(SIDES, self._variables(cases))):
            # What is hidden, and not set for this side alone, is no help to a reader.
            own = {
                key: value
                for key, value in secrets.masked(variables).items()
                if key not in shared and (value != secrets.HIDDEN or variables[key] != os.environ.get(key))
            }
            printed = self._printed(side, cases, text) if are_made else None
            found.append(bug_report.ScriptRun(name, own, [path.name, *_words(side, text)], printed))
        return found

    def _printed(self, side: int, cases: Sequence[Case], text: str) -> str:
        if (side, text) not in self._outputs:
            with tempfile.NamedTemporaryFile("w", suffix=".py", dir=self.folder) as draft:  # beside its data
                print(text, file=draft, flush=True)
                words, variables = [Path(draft.name).name, *_words(side, text)], self._variables(cases)[side]
                self._outputs[side, text] = _printed(self.targets[side], self.folder, words, variables)
        return self._outputs[side, text]

    def _variables(self, cases: Sequence[Case]) -> list[dict[str, str]]:
        """Returns, for each side, the environment variables that steer MXNet."""
        return [
            {
                **secrets.relevant_variables(os.environ),
                **(thread_variables(target.threads) if target.threads else {}),
                **case.work.env,
                **target.variables,
            }
            for target, case in zip(self.targets, cases)
        ]

    def _shared(self, cases: Sequence[Case]) -> dict[str, str]:
        """Returns the variables that the script sets itself. The C libraries read theirs before it could."""
        first, *others = map(secrets.masked, self._variables(cases))
        return {
            name: value
            for name, value in first.items()
            if value != secrets.HIDDEN and all(other.get(name) == value for other in others)
            if not name.startswith(("MALLOC_", "LD_", "GLIBC_", "MXNET_LIBRARY_PATH"))
        }


def _words(side: int, text: str) -> list[str]:
    """Returns the arguments with which a side runs a script."""
    return [SIDES[0]] if side == 0 and "sys.argv" in text else []


def _printed(target: Target, folder: Path, words: Sequence[str], variables: Mapping[str, str]) -> str:
    try:
        done = subprocess.run(
            [target.interpreter.executable, *words],
            cwd=folder,
            env={**target.interpreter.environment(), **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_S,
        )
    except subprocess.TimeoutExpired:
        return f"(no end within {_PATIENCE_S} s)"
    lines = done.stdout.decode(errors="replace").splitlines()
    if done.returncode:
        errors = [
            line
            for line in done.stderr.decode(errors="replace").splitlines()
            if re.match(r"[\w.]+Error", line)
        ]
        lines += [*errors[-1:], f"(exit status {done.returncode})"]
    return secrets.without_home("\n".join(lines))
