"""Whether a plain script reaches the throughput that `capacity` promises. It uses nothing of gluonbench.

    gluonbench capacity squeezenet1.1 --input data=1,3,224,224 --latency p99=50ms --output capacity.json
    python benchmarks/harness/plain_server.py capacity.json

The model must be one of Gluon's model zoo.
"""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

SECONDS = 10


def serve(name, shape, together, rates):
    import mxnet as mx

    net = mx.gluon.model_zoo.vision.get_model(name)
    net.initialize(mx.init.Xavier())
    net.hybridize()
    data = mx.nd.random.uniform(shape=shape)
    for _ in range(5):
        net(data).wait_to_read()
    together.wait()
    calls, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        net(data).wait_to_read()
        calls += 1
    rates.put(calls * shape[0] / (time.perf_counter() - started))


def main(path):
    found = json.loads(Path(path).read_text())
    best = found["best"]
    os.environ.update(found["variables"])
    shape = (best["batch"], *found["inputs"]["data"][1:])
    together, rates = multiprocessing.Barrier(best["processes"]), multiprocessing.Queue()
    for _ in range(best["processes"]):
        multiprocessing.Process(target=serve, args=(found["name"], shape, together, rates)).start()
    rate = sum(rates.get() for _ in range(best["processes"]))
    print(f"{rate:.1f} samples a second, which is {rate / best['samples_per_s']:.0%} of what was promised")


if __name__ == "__main__":
    main(*sys.argv[1:])
