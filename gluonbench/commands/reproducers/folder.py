"""Fills the folder of --reproducer: a script for each finding of a check, or for each case of a run."""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from gluonbench.cases import command_line
from gluonbench.cases.case import Case
from gluonbench.cases.plan import Plan, in_order_of_variables
from gluonbench.commands.reproducers import bug_report, private_data, script
from gluonbench.common import messages, secrets, units
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.common.resources import thread_variables
from gluonbench.common.sides import SIDES
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import untimed_session
from gluonbench.results.comparison import FINDING, FIRST_CALL, MEMORY, VALUES, Comparison
from gluonbench.results.documents import Check, Run
from gluonbench.results.files import storage
from gluonbench.results.redaction import redacted
from gluonbench.worker.rpc import protocol

_LONGEST_NAME = 80
_PATIENCE_S = 60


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
    for case in in_order_of_variables(plan.cases):
        try:
            writer.save(case, {".py": writer.script(case, [case])})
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
        cases = [match.baseline, match.candidate]
        try:
            # A candidate that cannot build the case gets the baseline's code, which shows how it fails.
            text = writer.script(case, cases, _shown_for(found), may_lack_candidate=found.verdict == "broke")
        except CaseError as error:
            messages.note(
                f"{case.title} has no script: {error.reason}. Its report gives the gluonbench command"
            )
            report = bug_report.without_script(check, found, case.title, secrets.without_home(error.reason))
            writer.save(case, {".md": report})
            continue
        path = writer.save(case, {".py": text, ".md": None})
        runs = writer.runs(path, cases, text, are_made=found.verdict in ("broke", "differs"))
        report, written = bug_report.with_script(check, found, case.title, text, runs), written + 1
        storage.write_atomically(path.with_suffix(".md"), report)
    counts = f"{units.counted(written, 'script')} and {units.counted(len(findings), 'bug report')}"
    messages.note(f"wrote {counts} to {writer.folder}")
    writer.note_stand_ins([plan.matches[key].candidate for key in findings] if written else [])


def _shown_for(found: Comparison) -> list[str]:
    """Returns what a finding's script must print beside the times."""
    phases = found.phases
    wanted = {
        VALUES: found.values and found.values.status == "differ",
        MEMORY: found.memory and found.memory.heavier,
        FIRST_CALL: FIRST_CALL in phases and phases[FIRST_CALL].gate == FINDING,
        script.SLOW_CALLS: any(phase.tail and phase.tail.gate == FINDING for phase in phases.values()),
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]


@dataclass
class _Writer:
    plan: Plan
    targets: Sequence[Target]
    environments: Sequence[Mapping[str, Any]]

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

    def script(
        self, case: Case, cases: Sequence[Case], shows: Collection[str] = (), may_lack_candidate: bool = False
    ) -> str:
        """Returns the source of a case's script. Raises CaseError where a side cannot write the case out."""
        if case.work.description.source is not None:
            raise CaseError("unsupported", "it is a class of your own")
        if not all(target.is_mxnet for target in self.targets):
            raise CaseError("unsupported", "one side is not MXNet")
        settings, sides = self.plan.settings, list[list[str]]()
        for target, own in zip(self.targets, cases):
            request = protocol.WriteOut(
                str(self.folder.absolute()), VALUES in shows, settings.reproducer_data
            )
            work = own.work if settings.reproducer_data else private_data.with_shapes_only(own.work)
            try:
                with untimed_session(target, Case(work), settings) as session:
                    sides.append(session.ask(request))
            except CaseError:
                if not (sides and may_lack_candidate):
                    raise
        is_baseline = (
            f"mx.__version__ == {self.environments[0]['mxnet']!a}"
            if self._versions_differ
            else "'baseline' in sys.argv"
        )
        lacks_old_names = any(Version(each["numpy"]) >= Version("1.24") for each in self.environments)
        return script.composed(case.title, sides, is_baseline, self._shared(cases), shows, lacks_old_names)

    def runs(
        self, path: Path, cases: Sequence[Case], text: str, are_made: bool
    ) -> list[bug_report.ScriptRun]:
        """Returns how to run a script on each side, and with `are_made` also what it prints there."""
        found, shared = [], self._shared(cases)
        for name, target, variables in zip(SIDES, self.targets, self._variables(cases)):
            words = [path.name, name] if name == SIDES[0] and "sys.argv" in text else [path.name]
            # What is hidden, and not set for this side alone, is no help to a reader.
            own = {
                key: value
                for key, value in secrets.masked(variables).items()
                if key not in shared and (value != secrets.HIDDEN or variables[key] != os.environ.get(key))
            }
            printed = _printed(target, path.parent, words, variables) if are_made else None
            found.append(bug_report.ScriptRun(name, own, words, printed))
        return found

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
