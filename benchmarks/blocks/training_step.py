"""A training step of a small classifier, in three phases: forward with the loss, backward, and update.

gluonbench --load benchmarks/blocks --op TrainingStep --sweep 'optimizer=[sgd,adam]'
"""

from gluonbench import Benchmark

from mxnet import gluon
from mxnet.gluon import nn


class TrainingStep(Benchmark):
    default_parameters = {"data": (128, 784), "hidden_size": 1024, "classes": 10, "optimizer": "adam"}
    smoke_parameters = {"data": (8, 12), "hidden_size": 16}

    def build(self):
        hidden_size, classes = self.inputs["hidden_size"], self.inputs["classes"]
        self.data = self.tensor("data", grad=False)
        any_class = {"distribution": "randint", "low": 0, "high": classes}
        self.label = self.tensor("label", shape=self.data.shape[:1], dtype="int32", initializer=any_class)

        self.block = nn.HybridSequential()
        self.block.add(
            nn.Dense(hidden_size, activation="relu"),
            nn.Dense(hidden_size, activation="relu"),
            nn.Dense(classes),
        )
        self.train_with(gluon.loss.SoftmaxCrossEntropyLoss(), self.inputs["optimizer"], learning_rate=0.01)
