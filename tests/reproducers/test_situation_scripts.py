"""A script takes the step that gluonbench takes in a situation, and its report claims no more."""

import dataclasses
import operator

import numpy as np
import pytest

import gluonbench
from gluonbench import catalog
from gluonbench.commands.reproducers import bug_report, situation
from gluonbench.common.conditions import NON_FINITE, Conditions
from gluonbench.results.comparison import Comparison, ValueComparison
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.service import Service
from gluonbench.worker.runtimes import compat, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.values import probe, states

IMAGES = {"lhs": (2, 16, 3, 3), "rhs": (2, 16, 3, 3)}
PRODUCT = "nd.elemwise_mul"
# Each with a piece of code that its script must hold, since most leave the values of a sound MXNet alone.
STEPS = [
    (PRODUCT, "imperative", dict(), "forward(lhs, rhs)"),
    (PRODUCT, "imperative", dict(is_second_step=True), "write(rhs, "),
    (PRODUCT, "static", dict(earlier_shapes={"lhs": (3, 2), "rhs": (3, 2)}), "forward(earlier_lhs, "),
    (PRODUCT, "imperative", dict(calls=4), "in range(3)"),
    (PRODUCT, "imperative", dict(adds=True, is_second_step=True, uses=5), "heads * 5"),
    (PRODUCT, "imperative", dict(gradient_of="rhs"), "lhs.detach()"),
    (PRODUCT, "imperative", dict(shares_input=True), "= forward(lhs, lhs)"),
    (PRODUCT, "imperative", dict(convolved="last"), "forward(lhs, convolved(rhs))"),
    (PRODUCT, "imperative", dict(convolved="all", is_view=True), "dim=0))[2:]"),
    (PRODUCT, "imperative", dict(feeds_convolution=True), "convolved(outputs[0])"),
    (PRODUCT, "hybrid", dict(is_followed=True, is_preceded=True), "identity(mx.sym.var('rhs'))"),
    *(
        (PRODUCT, "imperative", dict(values=kind), "write(lhs, ")
        for kind in ("large", "small", "ties", *NON_FINITE)
    ),
    ("nd.log", "imperative", dict(values="ties"), "np.where"),
    ("nd.split", "static", dict(is_followed=True), "mx.sym.identity"),
    ("nd.sgd_mom_update", "imperative", dict(is_second_step=True), "write(mom, "),
    ("np.multiply", "static", dict(is_followed=True, is_second_step=True), "np.copy"),
    ("np.multiply", "imperative", dict(is_view=True), "as_np_ndarray"),
    ("nn.BatchNorm", "imperative", dict(has_backward=False), "predict_mode"),
    ("nn.BatchNorm", "imperative", dict(is_training=False), "train_mode=False"),
    ("nn.Dense", "static", dict(adds=True, is_second_step=True), "grad_req = 'add'"),
    ("nn.Dense", "imperative", dict(gradient_of="bias"), "name != 'bias'"),
    ("nn.Dense", "imperative", dict(is_numpy_mode=True), "set_np"),
    ("nn.Conv2D", "imperative", dict(is_fused=True, has_backward=False, is_second_step=True), "optimize_for"),
]


def test_each_field_of_conditions_has_a_step_here_and_a_clause_for_reports():
    fields = {each.name for each in dataclasses.fields(Conditions)}
    assert {key for step in STEPS for key in step[2]} == set(situation.CLAUSES) == fields


@pytest.mark.parametrize("name, mode, fields, piece", STEPS)
def test_a_script_gives_the_values_of_gluonbenchs_own_step(name, mode, fields, piece, tmp_path, request):
    conditions, service = Conditions(**fields), Service()
    if conditions.is_fused and not (compat.onednn_name() and hasattr(mx.gluon.HybridBlock, "optimize_for")):
        pytest.skip("this build cannot fuse")
    if conditions.is_numpy_mode and compat.GLUON_2:
        pytest.skip("it is always on")
    request.addfinalizer(lambda: service.release(protocol.Release()))
    parameters = IMAGES if name == PRODUCT else catalog.benchmarks()[name].smoke_parameters
    prepare = protocol.Prepare(name, None, dict(parameters), mode=mode)
    service.prepare(prepare)
    code = "\n".join(service.write_out(protocol.WriteOut(str(tmp_path), conditions, False)))
    assert piece in code and not list(tmp_path.iterdir())
    names = dict(mx=mx, np=np, operator=operator)
    with numpy_mode.kept():
        exec(code, names)
        found = {key: each.asnumpy() for key, each in names["found"].items()}

    service.prepare(dataclasses.replace(prepare, conditions=conditions))
    work = service._prepared().work
    with probe.probing(work) as first:
        weights = {key: each.data().asnumpy() for key, each in names.get("parameters", {}).items()}
        outputs = probe.evaluate(work, {**states.for_conditions(work, first), **weights})
    expected = {f"output {place}": each for place, each in enumerate(outputs)}
    expected.update({key: a.asnumpy() for key, a in work.arrays.items() if work.overwrites(a)})
    if work.has_backward:
        expected.update({f"the gradient of {key}": a.asnumpy() for key, a in work.gradients().items()})
    assert found.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(found[key], expected[key], rtol=1e-5, atol=1e-6, err_msg=key)


@pytest.mark.parametrize(
    "verdict, candidate, is_shown",
    [
        ("differs", "out: 0 NaN\n  mean magnitude 2, checksum 1e-08, begins 3", False),
        ("differs", "out: 0 NaN\n  mean magnitude 2.00001, checksum -2e-08, begins 3", False),
        ("differs", "out: 0 NaN\n  mean magnitude 2, checksum 0.01, begins 3", True),
        ("differs", "out: 1 NaN\n  mean magnitude 2, checksum 1e-08, begins 3", True),
        ("differs", "NameError: x\n(exit status 1)", False),
        ("broke", "(exit status -11)", True),
        ("broke", "out: 0 NaN\n  mean magnitude 5, checksum 1e-08, begins 3", False),
    ],
)
def test_only_a_failure_of_the_findings_kind_reproduces_it(verdict, candidate, is_shown):
    values = ValueComparison("differ" if verdict == "differs" else "not compared", tolerance=1e-4)
    printed = ["MXNet 1\nout: 0 NaN\n  mean magnitude 2, checksum 1e-08, begins 3", f"MXNet 2\n{candidate}"]
    runs = [bug_report.ScriptRun("", {}, [], each) for each in printed]
    assert bug_report._shows_it(Comparison("x", "x", verdict, values=values), runs) == is_shown


def test_a_finding_is_explained_and_written_out_in_its_situation(tmp_path):
    flags = dict(op="nd.clip", preset="smoke", candidate_set={"a_max": 0.1}, times=False, memory=False)
    check = gluonbench.check(**flags, situation="reused+add", explain=True, reproducer=tmp_path)
    assert check.comparisons[0].explanation.summary.startswith("in the situation reused+add, ")
    [report] = (path.read_text() for path in tmp_path.glob("*.md"))
    assert "grad_req is add" in report and "heads * 5" in report
    assert "does not reproduce" not in report and "perf_counter" not in report and "mallopt" not in report
