import copy
from pathlib import Path

import pytest

from gluonbench.commands.documents import Check, Model, Run, shown
from gluonbench.results.ceilings import Ceiling, Ceilings
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.explanation import Explanation, OperatorTimes, Remedy
from gluonbench.results.files import storage
from gluonbench.results.model import Tuning
from gluonbench.results.profile import Kernel, Profile
from gluonbench.results.result import Phase, Result, Verification

HOSTILE = (
    '=1+1</script><script>window.hacked=1</script><img src=//x.invalid onerror="window.hacked=1">'
    "|a|\n# b\r\x00\x1b[31m\u202e\ufffe\udc80]]> `c` *d* [e](f) @g $h^$ \\ &amp; {{7*7}} \u4e2d;=2"
)


@pytest.fixture
def hostile():
    return HOSTILE


@pytest.fixture
def sample():
    """A file that gluonbench really wrote."""

    def load(name):
        return shown(storage.load(Path(__file__).with_name("samples") / f"{name}.json"))

    return load


@pytest.fixture
def timed():
    def make(name, /, seconds=1e-3, flops=None, moved=None, **fields):
        phase = Phase.of([seconds * factor for factor in (0.98, 1, 1.02)], flops=flops, bytes=moved)
        return Result(**{"id": name, "benchmark": name, "phases": {"forward": phase}, **fields})

    return make


@pytest.fixture
def judged():
    def make(name, /, verdict, ratio=None, **fields):
        gate = {"slower": "finding", "inconclusive": "open"}.get(verdict, "cleared")
        if gate == "open":
            fields.setdefault("doubts", {"time": fields.get("reason", "too noisy")})
        phases = (
            {
                "forward": PhaseComparison(
                    ratio, ratio * 0.98, ratio * 1.02, verdict, 1e-3, ratio * 1e-3, gate=gate
                )
            }
            if ratio
            else {}
        )
        return Comparison(**{"id": name, "benchmark": name, "verdict": verdict, "phases": phases, **fields})

    return make


@pytest.fixture
def mixed_run(timed):
    return Run(
        results=[
            timed("good", 2e-3, flops=4_000_000),
            Result("refused", "refused", status="unsupported", reason="no float16 here"),
            timed("wrong", verification=Verification("failed", "off by half")),
            Result("dead", "dead", status="crashed", reason="SIGFPE"),
            Result("known", "known", status="failed", reason="bad shape", expected_failure=True),
        ]
    )


@pytest.fixture
def mixed_check(judged):
    cases = [
        judged("steady", "same", 1.0),
        judged("worse", "slower", 1.3, command="gluonbench check --op worse"),
        judged("worst", "slower", 7.0),
        judged("tolerated", "slower", 1.2, accepted="buys accuracy"),
        judged("open", "inconclusive", 1.04),
        judged("better", "faster", 0.5),
        judged("gone", "broke", reason="SIGSEGV"),
    ]
    sides = {"baseline_environment": {"mxnet": "1.6.0"}, "environment": {"mxnet": "1.9.1"}}
    return Check(settings={"threshold": 5}, comparisons=cases, **sides)


@pytest.fixture(params=["run", "check", "model"])
def hostile_document(request, timed, judged):
    """With the same troublesome text wherever a user, a file or MXNet can put any."""
    text = HOSTILE
    own = {
        "benchmark": text,
        "name": text,
        "notes": [text],
        "tags": [text],
        "env": {f"{text}!": text},
        "changed": [text],
    }
    environment = {"mxnet": text, "processor": text, "variables": {text: text}}
    shared = {"environment": environment, "warnings": [text], "settings": {text: text, "threshold": 5}}
    profile = Profile(2, {text: 1}, 3, [Kernel(text, text, 1, 1)], {text: 0.5})
    if request.param == "check":
        own = {
            **own,
            "parameters": {text: text},
            "command": f"gluonbench check --case '{text}'",
            "reason": text,
        }
        cases = [
            judged(f"{text}1", "slower", 2.0, values=ValueComparison("differ", text), **own),
            judged(f"{text}2", "slower", 1.5, accepted=text, **own),
        ]
        profiles = {side: {"forward": profile} for side in ("baseline", "candidate")}
        rows, remedies = (
            [OperatorTimes(text, 1, 2, "forward", text)],
            [Remedy(text, 1, 1, 1, "forward", True)] * 2,
        )
        cases[0].explanation = Explanation(text, "forward", text, 1, rows, remedies, [f"{text}!"], profiles)
        return Check(comparisons=cases, **shared)
    results = [
        timed(f"{text}{n}", n * 1e-3, 10**6, 10**5, parameters={text: n, "note": text + str(n > 2)}, **own)
        for n in (1, 2, 3, 4)
    ]
    results[0].metrics, results[0].provenance, results[0].op = {text: 1.0}, {text: text}, text
    results[1].profile = {"forward": profile}
    results.append(Result(text, status="failed", reason=text, **own))
    if request.param == "run":
        return Run(results=results, ceilings=Ceilings({"float32": Ceiling(1e11, 1e10)}), **shared)
    tuning = Tuning("faster", settings=[text], speedup=2, low=1.5, high=3, variables={"A": text}, code=[text])
    return Model(name=text, whole=timed("whole"), results=results, notes=[text], tuning=tuning, **shared)


@pytest.fixture
def large_run(sample):
    """5,000 cases like the real ones, in sweeps."""
    run = sample("run")
    measured = [result for result in run.results if result.phases]
    run.results = [copy.copy(measured[number % len(measured)]) for number in range(5000)]
    for number, result in enumerate(run.results):
        result.id = f"{result.id}-{number}"
        result.parameters = {**result.parameters, "copy": number // len(measured) + 1}
    return run
