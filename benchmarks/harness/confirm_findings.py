"""Four findings of docs/worked-example.md, timed again by a loop that uses nothing of gluonbench.

    python benchmarks/harness/confirm_findings.py OLD_PYTHON NEW_PYTHON

The two interpreters, each with its MXNet, run one after the other, five times over.
"""

import json
import statistics
import subprocess
import sys
import time

ROUNDS, WARMUP, RUNS = 5, 10, 100


def cases(mx):
    """For each name: the phase, and a forward pass."""
    import numpy as np

    random = np.random.RandomState(0)

    def array(values, grad=False, for_block=True):
        make = mx.np.array if for_block and mx.__version__ >= "2" else mx.nd.array
        made = make(values, dtype="float32" if values.dtype.kind == "f" else "int32")
        if grad:
            made.attach_grad()
        return made

    embedding, dense = mx.gluon.nn.Embedding(10000, 256), mx.gluon.nn.Dense(256)
    embedding.initialize()
    dense.initialize()
    dense.hybridize(static_alloc=True, static_shape=True)
    huber = mx.gluon.loss.HuberLoss()
    words, row = array(random.randint(0, 10000, (35, 20))), array(random.randn(1, 16), grad=True)
    pred, label = array(random.randn(2, 8732, 4), grad=True), array(random.randn(2, 8732, 4))
    table = array(random.randn(512, 768), grad=True, for_block=False)
    places = array(random.randint(0, 512, (2, 128)), for_block=False)
    return {
        "ptb-embedding-imperative": ("backward", lambda: embedding(words)),
        "ssd-box-huber-imperative": ("backward", lambda: huber(pred, label)),
        "bert-take": ("backward", lambda: mx.nd.take(table, places)),
        "overhead-nn.Dense-static": ("forward", lambda: dense(row)),
    }


def medians():
    import mxnet as mx

    found = {}
    for name, (phase, forward) in cases(mx).items():
        head, times = forward() * 0 + 1, {"forward": [], "backward": []}
        for _ in range(WARMUP + RUNS):
            mx.nd.waitall()
            started = time.perf_counter()
            with mx.autograd.record():
                output = forward()
            mx.nd.waitall()
            between = time.perf_counter()
            output.backward(head)
            mx.nd.waitall()
            times["forward"].append(between - started)
            times["backward"].append(time.perf_counter() - between)
        found[f"{name} {phase}"] = statistics.median(times[phase][WARMUP:])
    return found


def main(old, new):
    def medians_in(python):
        return json.loads(subprocess.run([python, __file__], capture_output=True, check=True).stdout)

    rounds = [(medians_in(old), medians_in(new)) for _ in range(ROUNDS)]
    for name in rounds[0][0]:
        ratios = sorted(after[name] / before[name] for before, after in rounds)
        print(f"{name:36} {statistics.median(ratios):.2f}x, from {ratios[0]:.2f} to {ratios[-1]:.2f}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        main(*sys.argv[1:])
    elif len(sys.argv) == 1:
        print(json.dumps(medians()))
    else:
        sys.exit(__doc__)
