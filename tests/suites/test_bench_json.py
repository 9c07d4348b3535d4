import copy

import numpy as np
import pytest

import gluonbench

DEFORM = {
    "tunableSpace": {"ignored": [1]},
    "cases": [
        {
            "name": "masked",
            "preset": "smoke",
            "provenance": {"source": "a test"},
            "attrs": {"group": 2, "offset_group": 2, "pads": [1, 0, 1, 0], "strides": [2, 1]},
            "vars": {"K": 6},
            "inputs": {
                "x": {"dtype": "float32", "shape": [1, 4, 6, 5], "dist": "normal", "seed": 1, "scale": 0.2},
                "w": {"dtype": "float32", "shape": [6, 2, 3, 2]},
                "offset": {"dtype": "float32", "shape": [1, 24, 3, 4], "dist": "uniform", "scale": 0.25},
                "bias": {"dtype": "float32", "shape": [6], "data": {"kind": "constant", "value": 0.5}},
                "mask": {
                    "dtype": "float32",
                    "shape": [1, 12, 3, 4],
                    "dist": "uniform",
                    "min": 0.25,
                    "max": 1,
                },
            },
            "outputs": {"y": {"dtype": "float32", "shape": [1, 6, 3, 4]}},
            "bench": {
                "primary": True,
                "metrics": [{"type": "gflops", "value": "2 * 72 * dim(shapes.w, 1) * args.K"}],
            },
        }
    ],
}


def changed(*path, to):
    data = copy.deepcopy(DEFORM)
    owner = data["cases"][0]
    for key in path[:-1]:
        owner = owner[key]
    owner[path[-1]] = to
    return data


def test_it_runs_as_it_is_and_declared_outputs_are_checked(cases_in, tmp_path):
    data = copy.deepcopy(DEFORM)
    plain = changed("outputs", "y", "shape", to=[1, 6, 3, 5])["cases"][0]
    del plain["inputs"]["mask"]
    data["cases"].append(plain)
    cases_in(data, "d.bench.json", op=["DeformConv"])
    masked, wrong = gluonbench.run("DeformConv", suite=tmp_path / "d.bench.json", runs=2, verify=True).results
    assert (masked.benchmark, masked.verification.status) == (
        "nd.contrib.ModulatedDeformableConvolution",
        "passed",
    )
    assert list(masked.phases) == ["forward"] and "forward only" in masked.notes[0]
    forward = masked.phases["forward"]
    assert masked.metrics["gflops"] == pytest.approx(forward.flops / forward.median_s / 1e9)
    assert (masked.primary, masked.tags, masked.provenance) == (True, ["smoke"], {"source": "a test"})
    assert (wrong.benchmark, wrong.status) == ("nd.contrib.DeformableConvolution", "failed")
    assert "(1, 6, 3, 4), and the suite expects (1, 6, 3, 5)" in wrong.reason


def test_conv_with_automatic_padding(cases_in):
    inputs = {"X": {"shape": [1, 2, 9]}, "W": {"shape": [4, 2, 3]}}
    attrs = {"auto_pad": "SAME_UPPER", "dilations": [2]}
    bench = {"metrics": [{"type": "gflops", "value": "size(shapes.W)"}]}
    [case] = cases_in({"op": "ai.onnx.Conv", "cases": [{"inputs": inputs, "attrs": attrs, "bench": bench}]})
    found = case.work.parameters
    assert (case.work.benchmark, found["pad"], found["dilate"], found["no_bias"]) == (
        "nd.Convolution",
        [2],
        [2],
        True,
    )


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (changed("attrs", "stride", to=[1, 1]), "attribute 'stride'. Did you mean 'strides'?"),
        (changed("attrs", "pads", to=[1, 0, 0, 0]), "cannot map pads [1, 0, 0, 0]"),
        (changed("attrs", "group", to=0), "at least 1"),
        (changed("attrs", "offset_group", to=1), "the offset has the shape"),
        (changed("inputs", "x", "dist", to="zipf"), "unknown distribution 'zipf'"),
        (changed("inputs", "bias", "data", to={"kind": "iota"}), "'iota'"),
        (changed("inputs", "w", "dtype", to="float16"), "one dtype"),
        (changed("inputs", "w", "shape", to=[6, 0]), "cases[0].inputs.w.shape"),
        (changed("inputs", "scale", to={"shape": [1]}), "input 'scale'"),
        (changed("vars", to={}), "cases[0].bench.metrics[0].value"),
        (changed("bench", "metrics", 0, "type", to="watts"), "'watts'"),
        ({**DEFORM, "op": "Conv"}, "of one operator"),
        ({**DEFORM, "op": "Gemm"}, "cannot map the operator 'Gemm'"),
    ],
)
def test_what_cannot_be_mapped_is_named(refusal, data, words):
    assert words in refusal(data, op=["DeformConv"])


def test_the_operator_must_be_named(refusal):
    assert "Pass --op" in refusal(DEFORM)


@pytest.mark.parametrize(
    ("shift", "unmodulated", "modulated"), [(-0.25, 0, 0.75), (0.25, 1, 0.75), (1, 0, 0)]
)
def test_the_borders_are_as_documented(shift, unmodulated, modulated):
    from gluonbench.worker.runtimes.compat import mx

    one, offset = mx.nd.ones((1, 1, 1, 1)), mx.nd.array(np.reshape([shift, 0], (1, 2, 1, 1)))
    settings = dict(kernel=(1, 1), num_filter=1, no_bias=True)
    assert mx.nd.contrib.DeformableConvolution(one, offset, one, **settings).asscalar() == unmodulated
    assert (
        mx.nd.contrib.ModulatedDeformableConvolution(one, offset, one, one, **settings).asscalar()
        == modulated
    )
