"""Peak memory against cases whose tensors can be counted by hand."""

import json
import os
import types

import pytest

from gluonbench.worker.timing import meters

MIB = 2**20
needs_linux = pytest.mark.skipif(not os.access("/proc/self/clear_refs", os.W_OK), reason="needs /proc")

# With 8 MiB of data.
BLOCKS = """
import os
from gluonbench import Benchmark
import mxnet as mx

class _Large(Benchmark):
    default_parameters = {"data": (2048, 1024), "run_backward": False}

    def build(self):
        self.data = self.tensor("data")
        with open("builds.txt", "a") as log:
            print(os.getpid(), "MALLOC_MMAP_THRESHOLD_" in os.environ, file=log)

class Temporary(_Large):
    def forward(self):
        return self.data.tile((4, 1)).sum()

class Total(_Large):
    def forward(self):
        return self.data.sum()

class Trained(_Large):
    default_parameters = {"data": (2048, 1024)}

    def forward(self):
        return mx.nd.relu(self.data)
"""


def peaks(finished):
    assert finished.returncode == 0, finished.stderr
    return {
        row["benchmark"]: row["peak_memory_bytes"] / MIB for row in json.loads(finished.stdout)["results"]
    }


@needs_linux
def test_peaks_are_within_ten_percent_and_measured_apart_from_the_times(cli, tmp_path):
    (tmp_path / "blocks.py").write_text(BLOCKS)
    found = peaks(cli("--load", "blocks.py", "--memory", "--runs", 1, "--warmup", 1, "--format", "json"))
    # Trained holds the data, the output and the gradient of each. Total follows a larger peak.
    assert found == pytest.approx({"Temporary": 8 + 32, "Total": 8, "Trained": 4 * 8}, rel=0.1)
    builds = [line.split() for line in (tmp_path / "builds.txt").read_text().splitlines()]
    timed, metered = ({pid for pid, slowed in builds if slowed == wanted} for wanted in ("False", "True"))
    assert timed and metered and not timed & metered


@needs_linux
def test_what_libraries_allocate_once_is_no_part_of_the_first_case(cli):
    words = "--op nn.Dense --set data=8192x256 units=8 run_backward=false --memory --runs 1 --format json"
    assert peaks(cli(*words.split())) == pytest.approx({"nn.Dense": 8.25}, rel=0.1)


def test_the_device_meter_counts_the_step_but_not_what_tuning_left_in_the_pool(monkeypatch):
    device = types.SimpleNamespace(device_id=1, live=500, pooled=0)
    device.empty_cache = lambda: setattr(device, "pooled", 0)
    monkeypatch.setattr(
        meters.mx.context,
        "gpu_memory_info",
        lambda index: {1: (9000 - device.live - device.pooled, 9000)}[index],
    )
    device.pooled = 4000
    meter = meters.DeviceMeter(device)
    device.live, device.pooled = 600, 4000
    assert meter.change() == 100
    assert meter.rise_during(lambda: setattr(device, "pooled", device.pooled + 30)) == 30
    assert meter.change() == 0
