"""One case in one worker. Runs, checks, profiles and `capacity` all measure through this class."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Iterator
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.situations import Situation
from gluonbench.common.errors import CaseError
from gluonbench.common.messages import Progress
from gluonbench.measure.environments.nvml import ClockWatch
from gluonbench.measure.processes import gpus, pinning
from gluonbench.measure.processes.deadline import DEFAULT_TIMEOUT_S, Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.measure.processes.workers import Worker
from gluonbench.measure.stopping import Warmup, batch_seconds
from gluonbench.options.settings import Settings
from gluonbench.results import correction
from gluonbench.results.result import NOT_VERIFIED, Verification
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.protocol import Reply, Request

_LEAST_PATIENCE_S, _PATIENCE = 20, 1000  # the latter is a multiple of the time to build the case and call it
POISONS = (0xA5, 0xB4)  # see `heap.poison`; they read as floats of 1.5e16 and 1.3e7


class CaseSession:
    """Takes a case through `start`, `prepare`, `warm_up`, `sample` and `release` in a target's worker.

    A step that fails raises CaseError. Inside `recording_fault` the error is kept as `fault` instead,
    and every later request then fails with it, without reaching the worker.

    With `pauses`, the worker is stopped between requests, so that its idle threads leave the cores to
    another worker.
    """

    worker: Worker  # from `start` on

    def __init__(self, target: Target, case: Case, settings: Settings, pauses: bool = False) -> None:
        self.target, self.case, self.settings = target, case, settings
        self.fault: CaseError | None = None
        self.is_fresh = False  # the worker had served no other case
        self.uses_tf32 = False
        self.clock_watch = ClockWatch(None)
        self.prepared = Prepared("", 0.0, {})
        self.warmup_batches: list[Batch] = []
        self.batches: list[Batch] = []  # those after the warm-up
        self._pauses = pauses
        self._deadline = Deadline(settings.timeout)

    @property
    def samples(self) -> dict[str, list[float]]:
        """Those of all `batches`, by phase."""
        return correction.samples_of(self.batches)

    def start(self) -> None:
        """Waits for a worker that has the case's variables."""
        self.worker = self.target.worker(self.case.work.env)
        self._pause()
        self.is_fresh = not self.worker.has_served
        if self.target.is_on_gpu:
            facts = self.worker.facts()
            self.uses_tf32 = gpus.uses_tf32(facts, self.target.ctx, self.case.work)
            self.clock_watch = gpus.clock_watch(facts, self.target.ctx)

    def prepare(self, sharers: int = 1, counts: dict[str, int] | None = None) -> None:
        """Builds the case and makes its first call. The arguments are those of `protocol.Prepare`."""
        request = self.target.prepare_request(self.case.work, self.settings)
        self.prepared = self.ask(dataclasses.replace(request, sharers=sharers, counts=counts or {}))

    def enter(self, situation: Situation, poison: int = POISONS[0]) -> None:
        """Starts, and prepares the case under the conditions of a situation that was applied to it."""
        self.start()
        if self.worker.has_failed:
            self.target.release()  # which retires a worker that the error has damaged
            self.start()
        request = self.target.prepare_request(self.case.work, self.settings)
        changes: dict[str, Any] = dict(
            conditions=situation.as_conditions(),
            is_variant=situation.is_small,
            poison=poison,
            cold_cache=False,
        )
        self.prepared = self.ask(dataclasses.replace(request, counts={"warmup": 0, "runs": 1}, **changes))

    def warm_up(self, rule: Warmup, progress: Progress | None = None) -> int:
        """Makes untimed calls for as long as the rule wants them, and returns their number."""
        steps_s: list[float] = []
        left_s = rule.seconds
        while wanted := rule.calls_wanted(steps_s):
            if progress:
                progress.detail(f"warm-up {len(steps_s) + 2}")
            batch = self.ask(protocol.Sample(wanted, batch_seconds(left_s)))
            self.warmup_batches.append(batch)
            steps_s += batch.steps_s
            left_s -= batch.own_s
        return len(steps_s)

    def fits_one_core(self, by_warmup_too: bool = True) -> bool:
        """Returns whether the case may be pinned, by its settings and by the cores that its warm-up used."""
        batches = self.warmup_batches if by_warmup_too else []
        return pinning.fits_one_core(self.worker.facts(), self.target.ctx, batches)

    def pin(self, core: int | None = None) -> int:
        """Pins the worker to a core until `release`, and returns that core. By default the worker chooses."""
        return self.ask(protocol.Pin(core))

    def sample(self, count: int, seconds: float | None = None, by_wall_clock: bool = False) -> Batch:
        """Times `count` calls, or fewer if `seconds` pass first."""
        batch = self.ask(protocol.Sample(count, seconds, by_wall_clock))
        self.clock_watch.read()
        self.batches.append(batch)
        return batch

    def notes_on_host_work(self) -> list[str]:
        """Raises CaseError if a user's case computes nothing on its GPU. The catalog refuses such cases."""
        if not (self.target.is_on_gpu and self.case.work.description.source):
            return []
        return self.ask(protocol.FindHostWork())

    def verify(self, tolerances: dict[str, float] | None = None) -> Verification:
        """Compares the case with its NumPy reference. An error here is no fault, as the times still hold."""
        if tolerances is None:
            tolerances = tolerances_for(self.case, self)
        try:
            return self.ask(protocol.Verify(tolerances))
        except CaseError as error:
            return Verification(NOT_VERIFIED, error.reason)

    def release(self) -> None:
        self.target.release()
        self._pause()

    def ask(self, request: Request[Reply]) -> Reply:
        """Returns the worker's reply.

        Only the wait for it counts towards --timeout, so a hang in another worker uses none of this one's.
        """
        if self.fault:
            raise self.fault
        started = time.monotonic()
        try:
            return self.worker.ask(request, self._deadline.left())
        except CaseError as error:
            if error.status == "timeout":
                raise CaseError("timeout", self._deadline.reason) from None
            raise
        finally:
            self._pause()
            self._deadline.spent_s += time.monotonic() - started

    def restart_timeout(self) -> None:
        self._deadline.spent_s = 0.0

    @contextlib.contextmanager
    def recording_fault(self) -> Iterator[None]:
        try:
            yield
        except CaseError as error:
            self.fault = error

    def _pause(self) -> None:
        if self._pauses:
            self.target.pause()


@contextlib.contextmanager
def untimed_session(target: Target, case: Case, settings: Settings) -> Iterator[CaseSession]:
    """Yields a session whose case is prepared, for requests that are not timed.

    Raises CaseError, after which the target gets a fresh worker.
    """
    session = CaseSession(target, case, settings, pauses=True)
    try:
        session.start()
        session.prepare()
        session.restart_timeout()
        yield session
    except CaseError:
        target.retire()
        raise
    session.release()


def patient_for(settings: Settings, prepared: Prepared) -> Settings:
    """Returns the settings with a timeout for one situation, so that a hang in a small case ends soon."""
    usual_s = prepared.setup_s + sum(prepared.first_call_s.values())
    timeout_s = math.ceil(_LEAST_PATIENCE_S + _PATIENCE * usual_s)
    return (
        settings
        if settings.timeout or timeout_s > DEFAULT_TIMEOUT_S
        else dataclasses.replace(settings, timeout=timeout_s)
    )


def tolerances_for(case: Case, *sessions: CaseSession) -> dict[str, float]:
    """Returns the tolerances, by dtype, that replace the defaults.

    The user's win over the suite's, and those over what TF32 needs in any of the sessions.
    """
    for_tf32 = gpus.tolerances([session.uses_tf32 for session in sessions])
    return {**for_tf32, **case.expectations.tolerance, **sessions[0].settings.tolerance}
