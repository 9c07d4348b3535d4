import pytest

from gluonbench.worker.runtimes.compat import mx


@pytest.fixture
def saved(tmp_path):
    """Writes a symbol, and returns the path of its file."""

    def save(symbol, name="net"):
        path = tmp_path / f"{name}-symbol.json"
        symbol.save(str(path))
        return str(path)

    return save


@pytest.fixture
def read(saved):
    """What a worker finds in a symbol."""
    from gluonbench.worker.graphs import reading

    def found(symbol, params_file=None, cut=None, train=False, **inputs):
        path = symbol if isinstance(symbol, str) else saved(symbol)
        return reading.read(path, params_file, None, inputs, cut, train, "cpu", 0)

    return found


@pytest.fixture
def convnet():
    """For the input (2, 4, 8, 8): three equal convolutions with their ReLUs, a pooling and a dense layer."""
    x = mx.sym.var("data")
    for number in range(3):
        x = mx.sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=4, name=f"conv{number}")
        x = mx.sym.Activation(x, act_type="relu", name=f"relu{number}")
    x = mx.sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="max", name="pool")
    return mx.sym.FullyConnected(x, num_hidden=5, name="dense")
