"""Decides for gluon_edits.py whether an edit to MXNet changes a result. It uses nothing of gluonbench.

It calls a class many times, as a user might, with arguments drawn for the names in its signature. A trial is
seeded, so it can be repeated on the edited code. One that the unedited code refuses counts for nothing.
"""

import contextlib
import importlib
import inspect
import random
import re
import sys
import tempfile

import mxnet as mx
import numpy as np

LEAST_CHANGE = 1e-3  # of an array, relative to its norm
PACKAGES = ("nn", "loss", "rnn", "contrib.nn", "contrib.rnn", "contrib.cnn")
INNER = ("Dense", "RNNCell", "LSTMCell", "GRUCell")  # what is put into containers and modifiers
ACTIVATIONS = ["relu", "sigmoid", "tanh", "softrelu", "softsign"]
# By a pattern of the argument's name. A tuple is drawn for each spatial axis, or once for all.
CHOICES = {
    "activation|recurrent_activation": ACTIVATIONS,
    "function": ["tanh", "relu"],
    "units|channels|hidden_size|hidden_channels|output_dim": [2, 4, 6],
    "input_dim": [7],
    "groups|num_groups|num_deformable_group|num_layers|projection_size": [1, 2, 3],
    "kernel_size|pool_size|i2h_kernel|factor|strides": (1, 2, 3),
    "h2h_kernel": (1, 3),
    "dilation|.2h_dilate": (1, 2),
    "padding|output_padding|i2h_pad": (0, 1),
    "axis|batch_axis": [0, 1, 2, -1],
    "axes": [(0,), (1,)],
    ".*_initializer": ["ones", "zeros"],
    "label_format": ["signed", "binary"],
    "label_layout": ["NT", "TN"],
    "rate|dropout|drop_.*|zoneout_.*|momentum|beta.|gamma.|rho|smoothing_parameter": [0.2, 0.5, 0.8],
    "alpha|beta|margin|weight|rescale_grad|lower_bound|upper_bound": [0.1, 0.6, 2.5],
    "eps|epsilon|learning_rate|wd|wd_lh|eta|lamda1?|schedule_decay|clip_gradient|clip_weights": [0.02, 0.3],
    "begin_num_update|warmup_epochs|batch_scale|updates_per_epoch|begin_epoch": [1, 2, 3],
    "warmup_strategy": ["linear", "power2", "sqrt", "lars"],
}


def reload():
    """Imports the packages under test again, so that an edit to their files counts."""
    for name in [name for name in sys.modules if name.startswith(("mxnet.gluon", "mxnet.optimizer"))]:
        del sys.modules[name]
    for name in ("mxnet.optimizer", "mxnet.gluon"):
        importlib.import_module(name)


def classes():
    homes = [*(importlib.import_module(f"mxnet.gluon.{name}") for name in PACKAGES), mx.optimizer]
    found = [each for home in [*homes, mx.optimizer.contrib] for each in vars(home).values()]
    kinds = (mx.gluon.Block, mx.optimizer.Optimizer)
    found = [each for each in found if inspect.isclass(each) and issubclass(each, kinds)]
    return {each.__name__: each for each in found if not each.__name__.startswith("_")}


class ByShape(mx.init.Initializer):
    """Draws weights that do not depend on the order in which Gluon asks for them."""

    def _init_weight(self, _name, weight):
        weight[:] = np.random.RandomState(weight.size).uniform(-0.3, 0.3, weight.shape)


class Trial:
    def __init__(self, cls, number):
        self.cls, self.name = cls, cls.__name__
        self.random, self.numbers = random.Random(f"{self.name} {number}"), np.random.RandomState(number)
        dimensions = re.search(r"(\d)D", self.name)
        self.axes = int(dimensions[1]) if dimensions else 2 if "Conv" in self.name else self.pick(0, 1, 2)
        self.is_numpy = self.chance(0.15)
        mx.random.seed(number)
        np.random.seed(number)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def array(self, values, dtype="float32"):
        return (mx.np if self.is_numpy else mx.nd).array(values, dtype=dtype)

    def normal(self, *shape):
        return self.array(self.numbers.normal(0, self.pick(1, 1, 1, 0.01, 5), shape))

    def arguments(self, *signatures, **known):
        """Draws the required arguments, and about half of the others."""
        given = {}
        for name, each in (item for cls in signatures for item in inspect.signature(cls).parameters.items()):
            choices = next((values for key, values in CHOICES.items() if re.fullmatch(key, name)), None)
            choices = known.get(name, [not each.default] if isinstance(each.default, bool) else choices)
            if choices and (each.default is each.empty or self.chance(0.45)):
                given[name] = self.pick(*choices)
                if isinstance(choices, tuple) and self.chance(0.5):
                    given[name] = tuple(self.pick(*choices) for _ in range(self.axes))
        return given

    def run(self):
        if issubclass(self.cls, mx.optimizer.Optimizer):
            self.is_numpy = False
            return self.optimize()
        with mx.util.np_shape(self.is_numpy), mx.util.np_array(self.is_numpy):
            if issubclass(self.cls, mx.gluon.loss.Loss):
                return self.loss()
            if issubclass(self.cls, mx.gluon.rnn.RecurrentCell):
                return self.cell()
            return self.recurrent_layer() if hasattr(self.cls, "begin_state") else self.layer()

    def step(self, block, inputs, call=None):
        """Returns the outputs as initialized, and the outputs, gradients and weights of a later step."""
        call = call or block
        block.initialize(ByShape())
        if self.chance(0.3):
            block.hybridize()
        with mx.autograd.record():  # in predict mode oneDNN reorders the weights, and set_data then fails
            results = [call(*inputs)]
        weights = list(block.collect_params().values())
        for weight in weights:
            weight.set_data(weight.data() + self.array(self.numbers.uniform(0, 0.3, weight.shape)))
        inputs[0].attach_grad()
        with mx.autograd.record(train_mode=(is_training := self.chance(0.8))):
            outputs = flat(call(*inputs))
            total = sum((each * self.array(self.numbers.normal(size=each.shape))).sum() for each in outputs)
        gradients = []
        if self.chance(0.8):
            total.backward(train_mode=is_training)
            gradients = [inputs[0].grad, [each.grad() for each in weights if each.grad_req != "null"]]
        return [results, outputs, gradients, [each.data() for each in weights]]

    def layer(self):
        channels, sides = self.pick(4, 6, 8, 12), [self.pick(4, 5, 6) for _ in range(self.axes)]
        last = f"N{'DHW'[3 - self.axes :]}C"
        given = self.arguments(self.cls, layout=[last], in_channels=[channels], num_devices=[1])
        shape = (3, *sides, channels) if given.get("layout") else (3, channels, *sides)
        block = self.cls(**given)
        if hasattr(block, "add"):
            block.add(*(mx.gluon.nn.Dense(4, "tanh") for _ in range(self.pick(1, 2, 3))))
        data = self.array(self.numbers.randint(0, 7, shape)) if "input_dim" in given else self.normal(*shape)
        return self.step(block, [data])

    def loss(self):
        block = self.cls(**self.arguments(self.cls, layout=["NTC", "TNC"]))
        shape = (4, 4, 5) if "CTC" in self.name else (4, *[3] * self.axes, 5)
        uniform, integers = self.numbers.uniform(0.05, 0.95, shape), self.numbers.randint
        labels = [uniform, np.sign(uniform - 0.5), uniform.round(), integers(0, 6, shape)]
        by_name = {
            "pred": [uniform, *[self.numbers.normal(size=shape)] * 2],
            "label|target": [*labels, integers(0, 3, shape[:-1]), np.sign(uniform[..., 0] - 0.5)],
            "sample_weight": [uniform, uniform[..., :1], uniform[..., :1, :1], uniform.reshape(4, -1)[:, 0]],
            "pos_weight": [3 * uniform[:1]],
            "pred_lengths": [integers(3, 5, 4)],
            "label_lengths": [integers(1, 3, 4)],
        }
        if "CTC" in self.name:
            by_name["label|target"] = [np.array([[0, 1, -1, -1], [1, 2, -1, -1]] * 2)]
        inputs = []
        for name, each in list(inspect.signature(block.hybrid_forward).parameters.items())[1:]:
            choices = next((values for key, values in by_name.items() if re.fullmatch(key, name)), None)
            if each.default is each.empty or (each.default is None and self.chance(0.4)):
                inputs.append(self.array(self.pick(*choices)) if choices else self.normal(*shape))
            elif each.default is None:
                inputs.append(None)
        return self.step(block, inputs)

    def recurrent_layer(self):
        given = self.arguments(self.cls, layout=["NTC"], activation=["tanh"], input_size=[4])
        layer, inputs = self.cls(**given), [self.normal(3, 2, 4)]
        if self.chance(0.5):
            inputs.append(
                [self.normal(*each.shape) for each in layer.begin_state(3 if "layout" in given else 2)]
            )
        return self.step(layer, inputs)

    def cell(self):
        def inner():
            return [getattr(mx.gluon.rnn, self.pick(*INNER[1:]))(4)]

        frame = (4, *(self.pick(4, 5) for _ in range(self.axes))) if "Conv" in self.name else (4,)
        known = dict(base_cell=inner(), l_cell=inner(), r_cell=inner(), input_shape=[frame], input_size=[4])
        cell = self.cls(**self.arguments(self.cls, **known))
        for _ in range(self.pick(1, 2, 3) if hasattr(cell, "add") else 0):
            cell.add(*inner())
        states = [self.normal(*each.shape) for each in cell.begin_state(batch_size=2, func=mx.nd.zeros)]
        if self.chance(0.3):
            return self.step(cell, [self.normal(2, *frame), states])
        length = self.pick(1, 3, 3)
        choices = dict(begin_state=[states], layout=["TNC"], merge_outputs=[True, False])
        choices["valid_length"] = [self.array(self.numbers.randint(1, length + 1, 2))]
        given = {key: self.pick(*values) for key, values in choices.items() if self.chance(0.5)}
        data = self.normal(*((length, 2) if "layout" in given else (2, length)), *frame)
        return self.step(cell, [data], lambda data: cell.unroll(length, data, **given))

    def optimize(self):
        """Returns how far a few steps of a Trainer move the weights."""
        schedule = mx.lr_scheduler.FactorScheduler(2, 0.5, base_lr=0.05)
        given = self.arguments(mx.optimizer.Optimizer, self.cls, lr_scheduler=[schedule])
        dtype = "float16" if given.get("multi_precision") else "float32"
        stype, scale = self.pick("default", "default", "default", "row_sparse"), self.pick(1, 1, 1, 1e-6)
        weights = []
        for index in range(self.pick(1, 2, 6)):
            name = f"p{index}_{self.pick('weight', 'weight', 'bias', 'gamma')}"
            weight = mx.gluon.Parameter(name, shape=(4, 3), dtype=dtype, grad_stype=stype)
            weight.lr_mult, weight.wd_mult = self.pick(1, 1, 0.5), self.pick(1, 1, 2)
            weight.initialize(mx.init.Normal(1) if scale == 1 else mx.init.Zero())
            weights.append(weight)
        starts = [each.data().astype("float32", copy=True) for each in weights]
        trainer = mx.gluon.Trainer(weights, self.name, given)
        for _ in range(5):
            for weight in weights:
                rows = self.numbers.normal(0, scale, (4, 3)) * self.numbers.randint(0, 4, (4, 1))
                mx.autograd.backward([weight.data()], [self.array(rows, dtype).tostype(stype)])
            trainer.step(self.pick(1, 4))
            if self.chance(0.05):
                with tempfile.NamedTemporaryFile() as file:
                    trainer.save_states(file.name)
                    trainer.load_states(file.name)
        return [each.data().astype("float32") - start for each, start in zip(weights, starts)]


def flat(value):
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, list | tuple) else [value]


def outcome(cls, number):
    """Returns a trial's arrays, or None if it raises."""
    try:
        return [each.asnumpy().astype(np.float64) for each in flat(Trial(cls, number).run())]
    except Exception:
        with contextlib.suppress(Exception):
            mx.nd.waitall()
        return None


def is_same(ours, theirs):
    if [each.shape for each in ours] != [each.shape for each in theirs]:
        return False
    # An array that is only rounding, such as the gradient of a bias before a norm, is not held to its norm.
    floor = 1e-3 * max(map(np.linalg.norm, ours))
    errors = [(np.linalg.norm(a - b), max(np.linalg.norm(a), floor)) for a, b in zip(ours, theirs)]
    return all(error <= LEAST_CHANGE * size for error, size in errors)


def record(name, number):
    """Returns the arrays of a trial that works, is finite and repeats, and otherwise none."""
    cls = classes()[name]
    found = outcome(cls, number)
    again = found and all(np.isfinite(each).all() for each in found) and outcome(cls, number)
    return found if again and is_same(found, again) else []


def effect(recorded):
    """Returns `changes`, `raises` or `none` for the files as they now are, and the class that shows it.

    An edit counts as a change if any trial gives other numbers, even if others raise.
    """
    reload()
    found, raising = classes(), None
    for name, trials in recorded.items():
        for number, expected in trials.items():
            actual = outcome(found[name], number)
            if actual is None:
                raising = raising or name
            elif not is_same(expected, actual):
                return "changes", name
    return ("raises", raising) if raising else ("none", None)
