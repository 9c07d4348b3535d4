"""How many one-line edits to MXNet's layers, losses, cells and optimizers `check --no-times` finds.

    python benchmarks/harness/gluon_edits.py [--seed N] [--edits N]

It needs MXNet 1.9.1 installed, and edits a copy. gluon_oracle.py decides, without gluonbench, whether an edit
changes a result or merely raises. The target is 90% of those that change one, and it exits 1 below that.
It lists the misses, and the edits in which neither saw anything, so that you can judge those yourself.

To save time, one copy holds several edits that no benchmark shares, and a check runs only benchmarks that
use the edited class: first one in its plain situation, then that one in all, and then the others.
"""

import argparse
import functools
import importlib
import importlib.metadata
import importlib.util
import itertools
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from one_line_edits import edits_of, reach_of
from tabulate import tabulate

FILES = """
    gluon/nn/activations.py gluon/nn/basic_layers.py gluon/nn/conv_layers.py gluon/loss.py
    gluon/rnn/rnn_cell.py gluon/rnn/rnn_layer.py gluon/contrib/nn/basic_layers.py
    gluon/contrib/cnn/conv_layers.py gluon/contrib/rnn/rnn_cell.py gluon/contrib/rnn/conv_rnn_cell.py
    optimizer/optimizer.py optimizer/contrib.py
"""
TARGET = 0.9
FIRST, OTHERS = slice(1), slice(1, None)  # of the benchmarks that use an edited class
TRIALS = 40  # of the oracle, for each class
EFFECTS = {"changes": "changes a result", "raises": "merely raises", "none": "shows nothing"}
ENVIRONMENT = dict(os.environ)  # for the checks, without what the oracle sets


class Tree:
    """A copy of the installed MXNet, laid out as a built source tree."""

    def __init__(self, root):
        installed = Path(importlib.util.find_spec("mxnet").origin).parent
        self.root, self.package = root, root / "python" / "mxnet"
        shutil.copytree(installed, self.package, ignore=shutil.ignore_patterns("lib*.so*", "include"))
        for library in installed.glob("lib*.so*"):
            (self.package / library.name).symlink_to(library)
        self.sources = {file: (installed / file).read_bytes() for file in FILES.split()}
        self._ticks = itertools.count(1)

    def hold(self, edits):
        """Makes these edits, and undoes all others."""
        for file, source in self.sources.items():
            for edit in sorted(edits, key=lambda edit: -edit.start):
                source = edit.applied(source) if edit.file == file else source
            if source != (self.package / file).read_bytes():
                (self.package / file).write_bytes(source)
                os.utime(self.package / file, (0, next(self._ticks)))  # or Python may reuse its bytecode


def apart(function, *arguments, if_dead=None):
    """Calls the function in a child process, which may crash, hang or print."""
    ours, theirs = multiprocessing.Pipe(duplex=False)

    def answer():
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        warnings.simplefilter("ignore")
        theirs.send(function(*arguments))

    child = multiprocessing.get_context("fork").Process(target=answer)
    child.start()
    theirs.close()
    try:
        if ours.poll(600):
            return ours.recv()
    except EOFError:
        pass
    finally:
        child.kill()
        child.join()
    if if_dead is None:
        sys.exit(f"{function.__name__}{arguments} died on the unedited MXNet")
    return if_dead


def import_oracle(tree):
    os.environ.update(MXNET_ENGINE_TYPE="NaiveEngine", OMP_NUM_THREADS="1")  # no threads, so that it can fork
    vars(np).setdefault("bool", bool)
    sys.path.insert(0, str(tree.package.parent))
    return importlib.import_module("gluon_oracle")


def classes_called():
    """Returns, for each benchmark of a Gluon class, the names of the classes whose methods it calls."""
    from gluonbench import catalog  # only now, so that it gets the oracle's MXNet

    def note(called, frame, event, _):
        if event == "call" and frame.f_code.co_filename.endswith(files):
            called.add(
                type(frame.f_locals["self"]).__name__ if "self" in frame.f_locals else frame.f_code.co_name
            )

    found, files = {}, tuple(FILES.split())
    for name, cls in catalog.benchmarks().items():
        if not name.startswith(("nd.", "np.", "npx.", "graph.")):
            sys.setprofile(functools.partial(note, found.setdefault(name, set())))
            try:
                cls(inputs=cls.smoke_parameters, warmup=0, runs=1).run_benchmark()
            except Exception:  # this release lacks it
                del found[name]
            sys.setprofile(None)
    return found


def findings(baseline, candidate, benchmarks, situation):
    """Returns the benchmarks in which the check has a finding."""
    words = ["check", "--baseline", baseline.root, "--candidate", candidate.root, "--no-times", "--no-memory"]
    words += ["--timeout", "60"]  # an edit can make a loop endless
    words += ["--situation", situation] if situation != "*" else []
    words += ["--preset", "smoke", "--format", "json", "--op", *sorted(benchmarks)]
    done = subprocess.run([sys.executable, "-m", "gluonbench", *words], capture_output=True, env=ENVIRONMENT)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr.decode())
    return {case["benchmark"] for case in json.loads(done.stdout)["comparisons"] if case["gate"] == "finding"}


def batches(chosen, uses):
    """Groups the edits so that no benchmark chosen for one uses the class that another edits."""
    groups = []
    for edit in chosen:

        def is_apart(other, edit=edit):
            pairs = ((edit, other), (other, edit))
            return not any(b.owner in uses[name] for a, b in pairs for name in chosen[a])

        group = next((group for group in groups if all(map(is_apart, group))), None)
        groups.append([edit]) if group is None else group.append(edit)
    return groups


def found_by_check(baseline, candidate, chosen, uses, situation):
    """Returns the edits that were found, each with a benchmark. `chosen` has each edit's benchmarks."""
    found = {}
    for group in batches({edit: names for edit, names in chosen.items() if names}, uses):
        candidate.hold(group)
        failing = findings(baseline, candidate, {name for edit in group for name in chosen[edit]}, situation)
        print(f"checked {len(group)} edits in one copy", file=sys.stderr, flush=True)
        found.update({edit: name for edit in group for name in chosen[edit] if name in failing})
    candidate.hold([])
    if found and (alarms := findings(baseline, candidate, set(found.values()), situation)):
        sys.exit(f"These have findings without any edit, so there is no figure: {sorted(alarms)}")
    return found


def ask_oracle(oracle, tree, edits, reach):
    """Returns each edit's effect, with the class that showed it."""
    names = oracle.classes()
    # Every optimizer is called through an Updater.
    wrapping = {name: reach["get_updater"] for name in names if "Optimizer" in reach.get(name, ())}

    @functools.cache
    def recorded(name, count):
        tree.hold([])
        kept = {}
        for number in range(8 * count):
            if arrays := apart(oracle.record, name, number, if_dead=[]):  # some arguments crash MXNet itself
                kept[number] = arrays
            if len(kept) == count or (number > 40 and not kept):  # a base class takes no call
                break
        return kept

    effects = {}
    for edit in edits:
        users = [name for name in names if edit.owner in {*reach.get(name, ()), *wrapping.get(name, ())}]
        count = TRIALS if len(users) <= 4 else TRIALS // 4  # shared code gets enough trials in all
        trials = {name: recorded(name, count) for name in sorted(users, key=lambda name: name != edit.owner)}
        tree.hold([edit])
        effects[edit] = apart(oracle.effect, trials, if_dead=("raises", None))
    tree.hold([])
    return effects


def report(effects, found, sources):
    """Prints the table and the lists, and returns the share found of the edits that change a result."""
    groups = {effect: [edit for edit in effects if effects[edit][0] == effect] for effect in EFFECTS}
    for effect, edits in groups.items():
        print(f"Not found, where the edit {EFFECTS[effect]}:")
        for edit in sorted(set(edits) - found.keys(), key=lambda edit: (edit.file, edit.start)):
            print("   ", edit.describe(sources[edit.file]))
    rows = [[EFFECTS[effect], len(edits), len(found.keys() & edits)] for effect, edits in groups.items()]
    print(tabulate(rows, ["For the oracle, the edit", "Edits", "Found by the check"]))
    share = rows[0][2] / max(rows[0][1], 1)
    print(f"Found: {share:.0%} of those that change a result, in {sum(os.times()[:4]) / 60:.1f} CPU minutes")
    return share


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--edits", type=int, default=100, help="how many to draw (100)")
    options = parser.parse_args()
    if importlib.metadata.version("mxnet") != "1.9.1":
        sys.exit("Install mxnet==1.9.1 beside gluonbench.")
    with tempfile.TemporaryDirectory() as folder:
        baseline, candidate = Tree(Path(folder, "baseline")), Tree(Path(folder, "candidate"))
        sources, reach = baseline.sources, reach_of(baseline.sources.values())
        possible = [edit for file, source in sources.items() for edit in edits_of(file, source)]
        edits = random.Random(options.seed).sample(possible, options.edits)
        print(f"{len(edits)} of {len(possible)} possible edits, with seed {options.seed}", flush=True)
        effects = ask_oracle(import_oracle(candidate), candidate, edits, reach)

        called = apart(classes_called)
        uses = {name: {each for cls in called[name] for each in reach.get(cls, ())} for name in called}
        users = {}
        for edit, (_, shown_by) in effects.items():
            names = [name for name in uses if edit.owner in uses[name]]
            users[edit] = sorted(names, key=lambda name: not name.endswith(f".{shown_by or edit.owner}"))
        seen, found = [edit for edit in edits if effects[edit][0] != "none"], {}
        for among, which, situation in ((seen, FIRST, "plain"), (edits, FIRST, "*"), (seen, OTHERS, "*")):
            chosen = {edit: users[edit][which] for edit in among if edit not in found}
            found |= found_by_check(baseline, candidate, chosen, uses, situation)
    return int(report(effects, found, sources) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
