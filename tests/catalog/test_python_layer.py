"""The benchmarks of Gluon's Python layer: what they verify, and what they notice."""

import fnmatch
import inspect
import tempfile
import textwrap

import numpy as np
import pytest

from gluonbench import UsageError, catalog
from gluonbench.cases.lookup.names import Names
from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import members
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of, name_of

LAYER = {name_of(cls): cls for cls in catalog.benchmarks_in("gluonbench.catalog.python_layer")}
# Those of docs/mxnet-faults.md. Each fails with its defaults, or in one of its variants.
FAULTS = {"optimizer.Nadam", "optimizer.LAMB"}
if compat.GLUON_2:
    FAULTS |= {"optimizer.AdamW", "optimizer.AdaBelief", "optimizer.LANS"}
    FAULTS |= {"metric.MAE", "metric.MSE"}
    FAULTS |= {"transforms.RandomGray", "transforms.HybridRandomApply"}
else:
    FAULTS |= {"optimizer.NAG", "optimizer.DCASGD", "optimizer.LBSGD"}

pytestmark = pytest.mark.filterwarnings("ignore")


def built(name, **parameters):
    return LAYER[name](inputs={**LAYER[name].smoke_parameters, **parameters}, warmup=1, runs=1)


def verdict(name, parameters):
    try:
        return built(name, **parameters).run_benchmark(verify=True).verification.status
    except (Unsupported, ValueError, AssertionError, mx.base.MXNetError) as error:
        return failures.explain(error, hooks_of(LAYER[name]).refusals)[0]


def verdicts(name):
    return {verdict(name, variant) for variant in [{}, *hooks_of(LAYER[name]).variants()]}


def test_exactly_the_documented_faults_fail_and_no_file_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    found = {name: verdicts(name) for name in LAYER}
    assert {name for name in found if "failed" in found[name]} == FAULTS
    unverified = {name for name in found if "no reference" in found[name] and "passed" not in found[name]}
    assert [name for name in unverified if not fnmatch.fnmatch(name, "transforms.R[ao][nt]*")] == []
    assert list(tmp_path.iterdir()) == []


def test_every_optimizer_and_transform_has_a_benchmark():
    optimizers = {f"optimizer.{each.__name__}" for each in mx.optimizer.Optimizer.opt_registry.values()}
    classes = inspect.getmembers(mx.gluon.data.vision.transforms, inspect.isclass)
    transforms = {f"transforms.{name}" for name, each in classes if ".transforms" in each.__module__}
    assert len(transforms) > 10
    assert (optimizers | transforms) - set(LAYER) == {"optimizer.Test"}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("optimizer.Adam", {}),
        ("optimizer.AdaDelta", {"batch_size": 4}),  # it scales its gradient in place
        (
            "optimizer.SGD",
            {"learning_rate": 0.1, "lr_scheduler": {"name": "FactorScheduler", "step": 1, "factor": 0.5}},
        ),
        ("data.DataLoader", {"last_batch": "rollover"}),
        ("utils.clip_global_norm", {}),
        ("metric.MAE", {}),
        ("training.fit", {"devices": 2, "resume_after": 1}),
        ("array.setitem", {}),
    ],
)
def test_a_call_leaves_nothing_for_the_next(name, parameters):
    benchmark = built(name, **parameters)
    first, second = ([each.asnumpy() for each in members.flatten(benchmark.forward())] for _ in range(2))
    assert len(first) == len(second) > 0 and all(map(np.array_equal, first, second))


# The benchmark, a method within mx, and an edit to one of its lines.
EDITS = [
    ("optimizer.Adam", "optimizer.Adam.update", "lr *= math.sqrt(coef2)/coef1", "pass"),
    ("optimizer.Adam", "optimizer.Adam.__init__", "epsilon=1e-8", "epsilon=2e-8"),
    ("optimizer.Adam", "optimizer.Adam.__init__", "beta2=0.999", "beta2=0.99"),
    ("optimizer.RMSProp", "optimizer.RMSProp.__init__", "gamma2=0.9", "gamma2=0.8"),
    ("optimizer.AdaGrad", "optimizer.Optimizer._get_wds", "self.param_dict[index].wd_mult", "1"),
    ("optimizer.SGD", "lr_scheduler.LRScheduler.get_warmup_lr", "float(num_update)", "(num_update + 1)"),
    ("optimizer.Adam", "gluon.Trainer.update", "self._scale / batch_size", "self._scale"),
    ("optimizer.Adam", "gluon.Trainer.load_states", "updater.set_states(states)", "pass"),
    ("checkpoint.save_parameters", "gluon.Block.save_parameters", "val._reduce()", "val._reduce().abs()"),
    ("checkpoint.export", "gluon.HybridBlock.export", "'aux:%s'%name] = ", "'aux:%s'%name] = 2 * "),
    ("data.DataLoader", "gluon.data.BatchSampler.__iter__", "self._prev = batch", "pass"),
    ("data.DataLoader", "gluon.data.RandomSampler.__iter__", "np.random.shuffle(indices)", "pass"),
    ("transforms.Resize", "gluon.data.vision.transforms.Resize.hybrid_forward", "self._keep", "False"),
    ("training.fit", "gluon.Trainer._update", "continue", "break"),
    ("training.fit", "gluon.Parameter._reduce", " / len(block)", ""),
    ("training.fit", "gluon.ParameterDict.zero_grad", "arrays[g.ctx].append(g)", "arrays[g.ctx] = [g]"),
    ("training.fit", "nd.NDArray.backward", "train_mode=True", "train_mode=False"),
    ("autograd.backward", "nd.NDArray.backward", "out_grad is None", "True"),
    ("autograd.detach", "nd.NDArray.detach", "_ndarray_cls(hdl)", "self"),
    ("array.arithmetic", "nd.NDArray.__isub__", "_minus_scalar", "_rminus_scalar"),
    ("array.methods", "nd.NDArray.max", "op.max", "op.min"),
    ("checkpoint.mismatch", "gluon.Block.load_parameters", "if not allow_missing:", "if False:"),
    ("data.Dataset", "gluon.data.Dataset.shard", " + min(index, rest)", ""),
    (
        "metric.F1",
        "metric._BinaryClassificationMetrics.update_binary_stats",
        "pred_false * label_true",
        "pred",
    ),
    ("init.Xavier", "init.Xavier._init_weight", "factor = fan_in", "factor = fan_out"),
]


@pytest.mark.skipif(compat.VERSION != (1, 9), reason="the edits are to the source of 1.9")
@pytest.mark.parametrize(("name", "method", "old", "new"), EDITS)
def test_an_edit_to_one_line_of_mxnet_fails_verification(monkeypatch, name, method, old, new):
    owner, _, short = method.rpartition(".")
    function = eval(f"mx.{method}")
    source, edited = textwrap.dedent(inspect.getsource(function)), {}
    assert old in source
    exec(source.replace(old, new), function.__globals__, edited)
    monkeypatch.setattr(eval(f"mx.{owner}"), short, edited[short])
    assert name not in FAULTS and "failed" in verdicts(name)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("optimizer.SGD", {"lr_scheduler": "cosine"}, "takes a mapping such as"),
        ("optimizer.SGD", {"num_weights": 99}, "a row for each of the 99 weights"),
        ("optimizer.SGD", {"steps": 0}, "steps"),
        ("data.DataLoader", {"sampler": "Filter"}, "FilterSampler"),
    ],
)
def test_bad_parameters_are_explained(name, parameters, message):
    with pytest.raises(UsageError, match=message):
        built(name, **parameters)


def test_the_python_layer_takes_no_name_or_glob_from_another_benchmark():
    described = [discovery.describe(cls) for cls in catalog.benchmarks().values()]
    every, others = Names(described), Names([each for each in described if each.name not in LAYER])
    for name in ("Dense", "Cast", "cast", "Normal", "Uniform", "*Norm*", "Random*", "adam*"):
        assert every.matching(name) == others.matching(name)
    for name in LAYER:
        assert every.find(name).name == name
    assert every.find("adam").name == "optimizer.Adam"
    assert [each.name for each in every.matching("*.Ada?")] == ["optimizer.Adam"]
    assert set(LAYER) <= {each.name for each in every.matching("*")}
