import numpy as np
import pytest

from gluonbench import UsageError, get_mx_ndarray
from gluonbench.worker.runtimes.compat import mx


def values(source, **options):
    return get_mx_ndarray(mx.cpu(), source, **options).asnumpy()


@pytest.mark.parametrize("initializer", [mx.nd.normal, mx.nd.random.normal, "normal", "nd.normal"])
def test_the_standard_normal_by_function_or_name(initializer):
    drawn = values({"shape": (100, 100), "seed": 1}, initializer=initializer)
    assert np.array_equal(drawn, values({"shape": (100, 100), "seed": 1}))
    assert abs(drawn.mean()) < 0.05 and abs(drawn.std() - 1) < 0.05


def test_other_initializers():
    assert (values((3,), initializer=mx.nd.ones) == 1).all()
    assert (values((3,), initializer=lambda shape: np.full(shape, 4)) == 4).all()
    assert (values((50,), initializer="exponential") > 0).all()
    with pytest.raises(UsageError, match="Did you mean 'uniform'"):
        values((3,), initializer="unifrom")


@pytest.mark.parametrize("wrap", [np.asarray, mx.nd.array])
def test_an_array_is_copied_to_the_device(wrap):
    given = wrap([[1.0, 2.0]])
    tensor = get_mx_ndarray(mx.cpu(1), given, attach_grad=True)
    given[:] = 0
    assert tensor.asnumpy().tolist() == [[1, 2]]
    assert (tensor.dtype, tensor.context, tensor.grad.context) == (np.float32, mx.cpu(1), mx.cpu(1))


@pytest.mark.parametrize(
    ("spec", "low", "high"),
    [
        ({"low": 2, "high": 3}, 2, 3),
        ({"distribution": "uniform", "scale": 5}, -5, 5),
        ({"distribution": "randint", "low": -2, "high": 3, "dtype": "int32"}, -2, 2),
        ({"constant": 1.5}, 1.5, 1.5),
        ({"dtype": "int32"}, 1, 9),  # never 0, by which a division would kill the process
    ],
)
def test_a_spec_sets_the_range(spec, low, high):
    drawn = values({"shape": 5000, **spec})
    assert drawn.dtype == spec.get("dtype", "float32")
    assert (drawn.min(), drawn.max()) == pytest.approx((low, high), abs=0.02)


def test_mean_scale_and_sparsity():
    drawn = values({"shape": 20000, "mean": 10, "scale": 2, "sparsity": 0.25})
    kept = drawn[drawn != 0]
    assert (kept.size / drawn.size, kept.mean(), kept.std()) == pytest.approx((0.75, 10, 2), rel=0.03)


def test_a_seed_fixes_the_values_and_tensors_without_one_differ():
    assert np.array_equal(values({"shape": 9, "seed": 3}), values({"shape": 9, "seed": 3}))
    assert not np.array_equal(values((9,)), values((9,)))


@pytest.mark.parametrize("spec", [{"grad": False}, {"dtype": "int64"}])
def test_tensors_that_take_no_gradient(spec):
    assert get_mx_ndarray(mx.cpu(), {"shape": 2, **spec}, attach_grad=True).grad is None


def test_values_from_a_file(tmp_path):
    path = str(tmp_path / "values.npy")
    np.save(path, np.arange(3))
    assert values({"file": path}).tolist() == [0, 1, 2]
    with pytest.raises(UsageError, match=r"holds the shape \(3,\)"):
        values({"file": path, "shape": 4})
    with pytest.raises(UsageError, match="cannot read"):
        values({"file": path + "x"})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((0, 3), "not a shape"),
        ((2.5,), "not a shape"),
        (None, "no shape"),
        ({"shape": 2, "sead": 1}, "Did you mean 'seed'"),
        ({"shape": 2, "dtype": "flaot32"}, "Did you mean 'float32'"),
        ({"shape": 2, "low": 5, "high": 5}, "is empty"),
        ({"shape": 2, "distribution": "randint", "low": 0.2, "high": 0.8}, "no whole number"),
        ({"shape": 2, "constant": 1, "scale": 1}, "not several"),
        ({"shape": 2, "distribution": "normal", "low": 1}, "takes mean and scale"),
        ({"shape": 2, "mean": float("nan")}, "finite number"),
    ],
)
def test_a_bad_tensor_is_refused(source, message):
    with pytest.raises(UsageError, match=message):
        values(source)
