"""Arguments that a row does not list, sparse storage, literal values and bfloat16."""

import numpy as np
import pytest

import gluonbench
from gluonbench import UsageError, catalog
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.worker.arrays import sparse
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of

SUITE = """
cases:
- {name: sparse, benchmark: nd.Embedding, parameters: {sparse_grad: true}}
- {name: lazy, benchmark: nd.adam_update, parameters: {weight: 8x8, lazy_update: false}}
- {name: projected, benchmark: nd.RNN, parameters: {data: 3x2x4, projection_size: 16}}
- {name: scaled, benchmark: nd.contrib.BilinearResize2D,
   parameters: {data: 1x2x5x5, scale_height: 2, scale_width: 3}}
- {name: started, benchmark: nd.all_finite, parameters: {data: 4x4, init_output: true}}
- {name: sized, benchmark: Conv2D, parameters: {data: 1x8x16x16, in_channels: 8}}
- {name: missized, benchmark: Conv2D, parameters: {data: 1x8x16x16, in_channels: 4}}
- {name: ones, benchmark: Dense, parameters: {data: 4x32, in_units: 32, weight_initializer: ones}}
- {name: offset, benchmark: np.linalg.pinv, parameters: {A: 4x6, hermitian: false}}
- {name: literal, benchmark: nd.take,
   parameters: {a: {values: [[1, 2], [3, 4.5]]}, indices: {values: [1, 1, 0]}}}
- {name: csr, benchmark: nd.dot,
   parameters: {lhs: {shape: 64x128, stype: csr, sparsity: 0.9}, run_backward: false}}
- {name: dense, benchmark: nd.exp, parameters: {data: {shape: 8x8, stype: row_sparse, sparsity: 0.5}}}
- {name: dense-again, benchmark: nd.exp, parameters: {data: {shape: 4x8, stype: row_sparse}}}
- {name: huge, benchmark: nd.sparse.dot,
   parameters: {lhs: {shape: 4096x500000, sparsity: 0.9999}, columns: 1}}
- {name: brain, benchmark: nd.broadcast_mul, parameters: {lhs: 2x3x4, dtype: bfloat16}}
- {name: brainless, benchmark: nd.linalg.potrf, parameters: {A: 4x4, dtype: bfloat16}}
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    path = tmp_path_factory.mktemp("arguments") / "suite.yaml"
    path.write_text(SUITE)
    return {
        each.name: each
        for each in gluonbench.run(suite=path, runs=1, warmup=1, verify=True, situation="plain").results
    }


@pytest.mark.parametrize(
    "name", ["sparse", "projected", "sized", "ones", "literal", "csr", "dense", "brain", "lazy", "scaled"]
)
def test_what_the_row_understands_is_verified(ran, name):
    assert (ran[name].reason, ran[name].verification.status) == (None, "passed")


@pytest.mark.parametrize("name", ["started"])
def test_an_argument_that_may_change_the_work_makes_reference_and_cost_unknown(ran, name):
    result = ran[name]
    assert result.verification.status == "no reference" and "unknown" in result.verification.reason
    assert result.phases["forward"].flops is None and result.phases["forward"].bytes is None


def test_numpy_takes_a_further_argument_too_and_only_the_cost_is_unknown(ran):
    assert ran["offset"].verification.status == "passed" and ran["offset"].phases["forward"].bytes is None


def test_arguments_really_reach_mxnet(ran):
    assert ran["scaled"].output_shapes == [[1, 2, 10, 15]]
    assert ran["missized"].status == "failed" and ran["sized"].phases["forward"].flops
    assert ran["projected"].output_shapes == [[3, 2, 16]] and ran["literal"].output_shapes == [[3, 2]]


def test_every_argument_on_offer_belongs_to_a_row_that_passes_it_on():
    class Reached(Exception):
        pass

    class Tripwire:
        def __repr__(self):
            raise Reached

        __str__ = __repr__

        def __radd__(self, other):
            raise Reached

    lost = []
    for name, cls in catalog.benchmarks().items():
        further = hooks_of(cls).further_parameters()
        if name.startswith("nd.") and further and cls._row.call:
            benchmark = cls(inputs=cls.smoke_parameters)
            benchmark._further = {further[0]: Tripwire()}
            try:
                benchmark._function(mx.nd)(*gluonbench.worker.arrays.members.arguments(benchmark).values())
                lost.append(name)
            except Reached:
                pass
    assert lost == ["nd.arange"]  # whose `infer_range` MXNet itself drops


def test_a_wrong_argument_is_still_refused():
    with pytest.raises(UsageError, match="Did you mean 'in_channels'"):
        gluonbench.run("Conv2D", set={"in_chanels": 8})


def test_sparse_tensors_are_counted_as_sparse_and_a_fallback_is_said(ran):
    huge = ran["huge"]
    assert huge.status == "ok" and huge.phases["forward"].flops == pytest.approx(2 * 204_800, rel=0.02)
    assert huge.phases["forward"].bytes < 10**7 and "dense arrays" in huge.verification.reason
    assert ran["csr"].phases["forward"].flops is None
    falling = {
        name for name, each in ran.items() if any("falls back to dense" in note for note in each.notes)
    }
    assert falling == {"dense", "dense-again"}


def test_bfloat16_runs_or_is_unsupported(ran):
    assert ran["brain"].output_dtypes == ["bfloat16"] and ran["brain"].verification.error > 1e-4
    assert ran["brainless"].status == "unsupported"


def test_sparse_draws_have_their_share_of_zeros():
    random = np.random.RandomState(0)
    for stype, sparsity in [(s, z) for s in ("csr", "row_sparse") for z in (0, 0.3, 0.99, 1)]:
        spec = parse_spec(
            dict(shape=(3000, 20), dtype="float32", stype=stype, sparsity=sparsity, low=1, high=2)
        )
        array = sparse.drawn(spec, random, mx.cpu())
        array.check_format()
        assert np.mean(compat.to_host(array) == 0) == pytest.approx(sparsity, abs=0.03)
        assert sparse.stored_bytes(array) == pytest.approx(sparse.expected_bytes(spec), rel=0.4)


@pytest.mark.parametrize(
    "spec",
    [
        {"values": [[1], [2, 3]]},
        {"values": []},
        {"values": "1"},
        {"values": [1, 2], "shape": [3]},
        {"stype": "coo"},
    ],
)
def test_bad_specs_are_refused(spec):
    with pytest.raises(UsageError):
        parse_spec(spec)


@pytest.mark.parametrize("text", ["M,N,K\n8,16,32\n", "GEMM sizes\n\nm;n;k;notes\r\n8,0;16;32;small\r\n"])
def test_a_sheets_columns_can_feed_shapes(cli, tmp_path, text):
    (tmp_path / "gemm.csv").write_text(text)
    done = cli("list", "--suite", "gemm.csv", "--op", "dot", "--set", "lhs==(M, K)", "rhs==(K,2*N)")
    assert done.stdout.split() == ["nd.dot[lhs=8x32,rhs=32x32]"], done.stderr
    assert (
        "unknown name 'Q'"
        in cli("list", "--suite", "gemm.csv", "--op", "dot", "--set", "lhs==(M,K*N*Q)").stderr
    )
