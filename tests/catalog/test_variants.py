"""The variants of the operators and the NumPy functions: that they leave nothing out, and that they run."""

import fnmatch
import re

import pytest

from gluonbench import catalog
from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.worker.runtimes import compat, failures, numpy_mode
from gluonbench.worker.timing.hooks import hooks_of
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import verification

# Each word is a benchmark, a colon and an argument, or a choice such as `mode=raise`.
LEFT_OUT = {
    "is ours, and not MXNet's": "*:dtype *:gradients *:batch *:channels",
    "is the name of one of the row's tensors or attributes": "npx.batch_dot:[ab] npx.*:x npx.*:running_* "
    "npx.one_hot:data np.average:weights np.bincount:weights nd.rmsprop*:rho nd.rmsprop*:momentum "
    "npx.scalar_poisson:shape",
    "is what the default means": "*:layout=NC* *Deformable*:layout *deformable*:layout *_v1:layout",
    "has no kernel on the CPU": "*onvolution:layout=N*C *:lstm_state_clip_* nd.RNN:use_sequence_length "
    "npx.rnn:*sequence_length",
    "changes only the speed": "*:cudnn_* *:workspace *sort:kind *sort:stable *:overwrite_input",
    "takes one value only": "*:order nd.SpatialTransformer:*_type nd.SequenceReverse:axis "
    "npx.sequence_reverse:axis np.l*space:axis np.linalg.qr:mode np.linalg.vecdot:axis np.sum:initial "
    "np.sum:where np.diff:*pend np.histogram:[dnw]* npx.quantized_act:act_type",
    "is ignored": "*Multi*:background_id *multibox*:background_id *:minimum_negative_samples "
    "*log_softmax:use_length nd.softmin:use_length "
    "*batch_dot:forward_stype nd.mp_*:lazy_update nd.arange:infer_range *Adaptive*:* *Pooling:output_size "
    "np.random.multivariate_normal:check_valid np.random.multivariate_normal:tol",
    "is deprecated": "nd.reshape:target_shape nd.reshape:keep_highest nd.BatchNorm_v1:output_mean_var",
    "is for MXNet's quantizer": "*atch*orm*:m??_calib_range",
    "needs several devices": "npx.sync_batch_norm:key npx.sync_batch_norm:ndev",
    "leaves the output undefined": "nd.all_finite:init_output",
    "takes the kernel of a choice that is tried": "*norm:out_dtype=* nd.sparse.dot:forward_stype=*",
    "needs sparse arrays, which `mx.np` lacks": "npx.embedding:sparse_grad",
    "makes MXNet fall back to dense arrays": "nd.sparse.dot:transpose_b",
    "has no variant yet": "nd.SoftmaxOutput:out_grad np.linspace:retstep np.nan_to_num:copy "
    "np.random.choice:p np.linalg.*:rtol np.linalg.lstsq:rcond npx.random.bernoulli:logit "
    "npx.tensor_poisson:shape npx.masked_*:normalize npx.*_batch_norm:output_mean_var "
    "npx.*_relu:output_mean_var npx.contrib_quantize*:out_type npx.quantized_pooling:*",
}
# Those of docs/mxnet-faults.md, by the releases that have them. Each word matches a benchmark and a variant.
FAULTS = {
    "1.6 1.7 1.8 1.9 2.0": "*eaky*:act_type=selu *ooling:*convention=same nd.norm:out_dtype=* "
    "np.arctan2:*first=True np.copysign:scalar=* np.prod:data=(0,3),axis=1 np.rot90:*k=-1* np.std:* np.var:*",
    "1.6 1.7 1.8 1.9": "nd.Convolution_v1:stride=2,dilate=2 nd.Pooling_v1:*=max*pad=1 nd.*nag_mom_update:* "
    "np.flip:*axis=-1 np.sum:data=(0,3),axis=1 np.prod:data=(0,3),axis=0 "
    "np.equal:*int32 np.not_equal:*int32 np.greater_equal:*int32 np.less:*int32 np.mod:*int32",
    "1.7 1.8 1.9 2.0": "np.atleast_?d:* np.average:returned=True "
    "np.linalg.norm:*ord=2* np.linalg.solve:*B=(5,) np.matmul:lhs=(2,1,* "
    "*econvolution:*target_shape=*pad=0",
    "1.7 1.8 1.9": "np.random.chisquare:* np.where:scalar=* nd.reshape:shape=(-1,1,1,*",
    "1.7 1.8": "*econvolution:data=(2,[13][62],5,6)*",
    "1.6": "*econvolution:stride=2,dilate=2 *eaky*:*slope=-0.5 nd.RNN:*num_layers=3*outputs=True "
    "npx.rnn:*num_layers=3*outputs=True np.m[ai][xn]:*axis=(-1,1)*",
    "1.7": "*eaky*:act_type=gelu np.pad:pad_width=3",
    "2.0": "np.append:*axis=None np.cross:lhs=(4,* np.fmod:*initializer=* np.linalg.diagonal:data=* "
    "np.linalg.trace:data=* np.repeat:* np.where:condition=(4,1)* npx.bipartite_matching:topk=2 "
    "npx.norm:out_dtype=*",
}


def rows():
    """Yields the rows for which this MXNet has kernels of its own."""
    for name, cls in catalog.benchmarks().items():
        if name.startswith(("nd.", "np.", "npx.")) and hasattr(cls, "_row"):
            is_python = name.startswith("nd.") and cls._row.call and "." not in cls._row.name
            if is_python or (find(name) and not numpy_mode.falls_back(name)):
                yield name, cls


def find(name):
    try:
        return compat.find_operator(compat.mx, name)
    except Unsupported:
        return None


def untried(name, cls):
    """Yields the arguments that no variant changes, and the choices that neither they nor the row make."""
    hooks, usual = hooks_of(cls), {**cls.default_parameters, **cls.smoke_parameters}
    for key in {*hooks.row.attributes, *hooks.row.options, *hooks.further_parameters()}:
        tried = {str(each.get(key, usual.get(key))) for each in [usual, *hooks.variants()]}
        listed = (
            re.search(rf"^{key} : \{{(.*?)\}}", find(name).__doc__ or "", re.MULTILINE)
            if find(name)
            else None
        )
        choices = set(re.findall(r"'(\w+)'", listed[1])) if listed else set()
        if len(tried) == 1:
            yield f"{name}:{key}"
        else:
            yield from (f"{name}:{key}={choice}" for choice in choices - tried)


def test_every_argument_and_every_choice_is_tried_or_has_a_reason():
    patterns = [word for words in LEFT_OUT.values() for word in words.split()]
    found = [each for name, cls in rows() for each in untried(name, cls)]
    assert sorted(each for each in found if not any(fnmatch.fnmatch(each, word) for word in patterns)) == []


def outcome(cls, variant):
    """Returns the status of one step with this variant, and the reason for it."""
    try:
        with numpy_mode.kept(numpy_mode.ON if cls.array_interface == "np" else None):
            work = Workload(cls(inputs={**cls.smoke_parameters, **variant}), "imperative")
            work.first_call()
            found = verification.verify(work)
        return found.status, found.reason
    except Exception as error:
        failures.drain()
        return failures.explain(error, hooks_of(cls).refusals)


def label(name, variant):
    return f"{name}:" + ",".join(f"{key}={value}" for key, value in variant.items()).replace(" ", "")


def test_every_variant_runs_and_only_the_documented_ones_are_wrong():
    outcomes = {
        label(name, each): outcome(cls, each) for name, cls in rows() for each in hooks_of(cls).variants()
    }
    failed = {key: reason for key, (status, reason) in outcomes.items() if status == "failed"}
    release = "{}.{}".format(*compat.VERSION)
    patterns = [word for releases, words in FAULTS.items() if release in releases for word in words.split()]
    known = {word: fnmatch.filter(failed, word) for word in patterns}
    assert {key: failed[key] for key in failed.keys() - set().union(*known.values())} == {}
    assert [word for word, labels in known.items() if not labels] == []
    assert sum(status == "passed" for status, _ in outcomes.values()) > 0.9 * len(outcomes) > 1000


@pytest.mark.parametrize("name", ["nd.linalg.syevd", "nd.linalg.potrf", "np.linalg.cholesky"])
def test_an_oblong_matrix_is_not_quietly_made_square(name):
    with pytest.raises(UsageError, match="square matrices"):
        catalog.benchmarks()[name](inputs={"A": (3, 6, 1)})
