"""One product of three matrices, written in three ways as plain functions, and ranked.

gluonbench check --load benchmarks/blocks --baseline-op from_the_right --candidate-op from_the_left by_layers
"""

from mxnet import nd


def from_the_right(data=(32, 512), down=(512, 64), up=(64, 512)):
    return nd.dot(data, nd.dot(down, up))


def from_the_left(data=(32, 512), down=(512, 64), up=(64, 512)):
    return nd.dot(nd.dot(data, down), up)


def by_layers(data=(32, 512), down=(512, 64), up=(64, 512)):
    for weight in (down, up):
        data = nd.FullyConnected(data, weight.T, num_hidden=weight.shape[1], no_bias=True)
    return data
