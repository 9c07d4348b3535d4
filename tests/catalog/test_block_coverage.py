"""Every concrete Gluon block of the installed MXNet has a benchmark, or a reason why not."""

import inspect

from gluonbench import catalog
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of, name_of

EXCLUDED = {
    "nn.Block": "a base class",
    "nn.HybridBlock": "a base class",
    "nn.SymbolBlock": "runs whatever graph it is given; the model command measures those",
    "nn.SparseEmbedding": "only a Trainer can read its weight; nn.Embedding with sparse_grad has its kernels",
    "rnn.RecurrentCell": "a base class",
    "rnn.HybridRecurrentCell": "a base class",
    "rnn.ModifierCell": "a base class",
    "loss.Loss": "a base class",
}


def gluon_blocks():
    """By their names in 2.0, each under the package that defines it."""
    gluon = mx.gluon
    homes = [("nn", gluon.nn), ("rnn", gluon.rnn), ("loss", gluon.loss)]
    if not compat.GLUON_2:
        homes += [("nn", gluon.contrib.nn), ("nn", gluon.contrib.cnn), ("rnn", gluon.contrib.rnn)]
    found = {}
    for package, home in homes:
        for name, value in vars(home).items():
            if inspect.isclass(value) and issubclass(value, gluon.Block) and not name.startswith("_"):
                found.setdefault(value, f"{package}.{value.__name__.replace('Concurrent', 'Concatenate')}")
    return set(found.values())


def covered():
    return {name for cls in catalog.benchmarks().values() for name in (name_of(cls), *hooks_of(cls).aliases)}


def test_the_search_reaches_every_package():
    one_of_each = {
        "nn.Dense",
        "rnn.LSTM",
        "loss.L2Loss",
        "nn.Concatenate",
        "nn.DeformableConvolution",
        "rnn.Conv2DLSTMCell",
    }
    assert one_of_each <= gluon_blocks()


def test_every_block_is_covered_or_excluded():
    assert sorted(gluon_blocks() - covered() - set(EXCLUDED)) == []


def test_no_exclusion_is_stale():
    assert sorted(set(EXCLUDED) & covered()) == []
    assert sorted(set(EXCLUDED) - gluon_blocks()) == (["nn.SparseEmbedding"] if compat.GLUON_2 else [])
