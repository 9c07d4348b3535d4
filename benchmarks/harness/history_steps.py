"""How well `history` finds planted steps in seeded series, and what a long history costs.

python benchmarks/harness/history_steps.py found      # 200 cases over 60 nights, without files
python benchmarks/harness/history_steps.py uneven     # the same, on a machine that changes speed unevenly
python benchmarks/harness/history_steps.py cost       # 400 cases over up to 365 nights, from files
python benchmarks/harness/history_steps.py real       # twenty real runs, with a step planted halfway
"""

import argparse
import datetime
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gluonbench
from gluonbench import reports
from gluonbench.judge.history.analysis import history_of
from gluonbench.judge.history.nights import Key, Measured, ResultSet
from gluonbench.options.settings import Settings
from gluonbench.results.documents import Run
from gluonbench.results.result import Phase, Result

FIRST_NIGHT = datetime.datetime(2026, 1, 1, tzinfo=datetime.timezone.utc)
STEP = 1.2
PLANTED = """
import os
import gluonbench
from mxnet import nd

class Planted(gluonbench.Benchmark):
    default_parameters = {"data": (128, 128), "run_backward": False}

    def build(self):
        self.data = self.tensor("data")

    def forward(self):
        return [nd.dot(self.data, self.data) for _ in range(int(os.environ["PRODUCTS"]))]
"""


def seeded(seed, cases, nights, planted):
    """4% noise a case, 8% a night, and 1% of values 1.3 to 3 times too high. With each step's first night."""
    random = np.random.RandomState(seed)
    logs = random.uniform(-10, -3, (cases, 1)) + random.normal(0, 0.04, (cases, nights))
    logs += random.normal(0, 0.08, nights)
    logs += (random.rand(cases, nights) < 0.01) * np.log(random.uniform(1.3, 3, (cases, nights)))
    places = {f"case{row}": random.randint(3, nights - 2) for row in range(planted)}
    for row, place in enumerate(places.values()):
        logs[row, place:] += np.log(STEP)
    return np.exp(logs), places


def heap_of(times):
    keys = [Key(f"case{row}", "forward", "s", None, 1, "") for row in range(len(times))]
    heap = ResultSet(cases={key: Result(key.id, key.id) for key in keys})
    for night, values in enumerate(times.T):
        created, parts = FIRST_NIGHT + datetime.timedelta(days=night), {str(night): dict(zip(keys, values))}
        setup = {"kind": "run", "ctx": "cpu", "threads": 1, "host": None}
        heap.nights.append(Measured(created, None, None, setup, {}, [], None, parts))
    return heap


def found(options):
    for planted in (0, 20):
        hits = false = 0
        for seed in range(options.histories):
            times, places = seeded(seed + 1000 * planted, 200, 60, planted)
            history = history_of(heap_of(times), Settings())
            near = [each for each in history.steps if abs(int(each.after) - places.get(each.id, -9)) <= 1]
            hits += len(near)
            stray = [each for each in history.changes if each.id not in places]
            false += bool(stray) or len(history.steps) > len({each.id for each in history.steps})
        print(
            f"{options.histories} histories with {planted} steps each: {hits} of "
            f"{planted * options.histories} found within a night; {false} with a false step, shift or drift"
        )


def uneven(options):
    """From night 30 on every case takes 1.2 to 1.8 times as long, and the first one 2.5 times on top."""
    hits = false = 0
    for seed in range(options.histories):
        times, _ = seeded(seed, 200, 60, 0)
        times[:, 30:] *= 1.5 * np.exp(np.random.RandomState(seed).uniform(-0.2, 0.2, (200, 1)))
        times[0, 30:] *= 2.5
        stepped = {each.id for each in history_of(heap_of(times), Settings()).steps}
        hits += "case0" in stepped
        false += bool(stepped - {"case0"})
    print(f"{options.histories} histories: the own step found in {hits}; {false} with a false step")


def cost(options):
    times, _ = seeded(0, 400, 365, 20)
    jitter = np.random.RandomState(0).uniform(0.95, 1.05, 50)
    with tempfile.TemporaryDirectory() as folder:
        for night, values in enumerate(times.T):
            run = Run(created=(FIRST_NIGHT + datetime.timedelta(days=night)).isoformat())
            for row, value in enumerate(values):
                phases = {
                    "forward": Phase(value, list(value * jitter)),
                    "backward": Phase(2 * value, list(2 * value * jitter)),
                }
                run.results.append(Result(f"case{row}", f"case{row}", phases=phases))
            Path(folder, f"{night:03}.json").write_text(reports.render(run, "json"))
        for nights in (91, 182, 365):
            files, started = sorted(Path(folder).glob("*.json"))[:nights], time.perf_counter()
            command = [
                sys.executable,
                "-m",
                "gluonbench",
                "history",
                *files,
                "--output",
                f"{folder}/history.html",
            ]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            print(f"{nights} nights: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB")


def real(options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "planted.py").write_text(PLANTED)
        others = ["Dense", "Conv2D", "BatchNorm", "LayerNorm", "dot", "softmax", "exp", "sum", "LSTM", "relu"]
        for night in range(20):
            os.environ["PRODUCTS"] = str(10 if night < 10 else options.products)
            flags = dict(load=f"{folder}/planted.py", preset="smoke", label=f"night-{night}")
            gluonbench.run(["Planted", *others], output=f"{folder}/{night:02}.json", **flags)
        command = [sys.executable, "-m", "gluonbench", "history", folder, "--format", "json"]
        history = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    print(f"planted: Planted forward {options.products / 10:.2f} at night-10")
    least = [each["least_step"] for each in history["series"] if each["id"].startswith("Planted")]
    print(f"the least step that its noise lets show: {least[0]:.2f}")
    for kind in ("steps", "shifts", "drifts"):
        for each in history[kind]:
            print(
                "{} {id} {phase} {ratio:.2f} ({low:.2f} to {high:.2f}) at {after_label}".format(kind, **each)
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["found", "uneven", "cost", "real"])
    parser.add_argument("--histories", type=int, default=100)
    parser.add_argument("--products", type=int, default=13, help="after the real step; 10 before it")
    arguments = parser.parse_args()
    globals()[arguments.part](arguments)
