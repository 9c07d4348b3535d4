"""Whole commands on a made-up machine, which needs neither MXNet nor a clock."""

import types
import zlib

import pytest

from gluonbench.common.description import Description
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.measure.processes.workers import Worker
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.samples import Batch, Fingerprint, Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.runtimes.installation import Installation
from gluonbench.worker.values.exported import Exported

CATALOG = [Description(name, {"size": 1, "data": [2, 2], "dtype": "float32"}) for name in "abcdefg"]


class MadeUpWorker(Worker):
    """A step's time follows from the case alone. Where SLOW is set, benchmark `c` takes twice as long."""

    def __init__(self, machine, variables):
        self.machine, self.variables = machine, variables

    def facts(self):
        return Installation("3.11", "python", True, [], threads=2)

    def _exchange(self, request, timeout):
        if isinstance(request, protocol.Describe):
            return CATALOG
        if isinstance(request, protocol.Prepare):
            self.machine.prepared.append(request.benchmark)
            if len(self.machine.prepared) == self.machine.interrupt_at:
                raise KeyboardInterrupt
            self.step_s = 1e-3 * (1 + zlib.crc32(f"{request.benchmark}{request.parameters}".encode()) % 9)
            self.step_s *= 2 if request.benchmark == "c" and "SLOW" in self.variables else 1
            return Prepared(request.mode, 0.0, {"forward": self.step_s})
        if isinstance(request, protocol.Sample):
            count = min(request.count, 3) if request.seconds else request.count
            return Batch({"forward": [self.step_s] * count}, count * self.step_s)
        if isinstance(request, protocol.EndWatch):
            return 0
        if isinstance(request, protocol.TakeFingerprint):
            return Fingerprint(0)
        if isinstance(request, protocol.ExportValues):
            return Exported("", {}, False, False)
        return ValueComparison("agree", error=0.0) if isinstance(request, protocol.CompareValues) else None


@pytest.fixture
def machine(monkeypatch, tmp_path):
    environment = {"mxnet": "1.9.1", "library_sha256": "aa", "host": "here", "in_process": False}
    made_up = types.SimpleNamespace(environment=environment, prepared=[], interrupt_at=None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(interpreters, "resolve", lambda *_: interpreters.current())
    monkeypatch.setattr(Target, "_start", lambda self, _: MadeUpWorker(made_up, self.variables))
    monkeypatch.setattr(Target, "worker", Target.launch)
    monkeypatch.setattr(Target, "environment", lambda self: dict(made_up.environment))
    return made_up
