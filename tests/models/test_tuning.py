"""The search, against a machine whose speeds are made up, and each of its parts against real MXNet."""

import math
import types
from unittest import mock

import pytest

from gluonbench import reports
from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.commands.documents import Model
from gluonbench.commands.model import recipe, tuning
from gluonbench.common.description import Description
from gluonbench.common.units import counted
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.measure.trials import switches, trial
from gluonbench.measure.trials.conditions import TunedModel
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.model import Tuning
from gluonbench.results.observation import Fault, Observation, PairTimes
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

WHOLE = Case(Work(Description("graph.Model", {"fusion": False, "run_backward": False}), mode="hybrid"))
FUSION, STATIC, ENGINE = "subgraph fusion", "static allocation and shapes", "the naive engine"
ALLOCATOR = "the allocator's thresholds"


class MadeUpMachine:
    """Each switch multiplies the speed by its gain. `confirmed` is how much of that the confirmation sees."""

    def __init__(self, gains, confirmed=1.0, wrong=None, crashing=None):
        self.gains, self.confirmed, self.wrong, self.crashing = gains, confirmed, wrong, crashing

    def switches_of(self, target, case):
        """Reads the names of the switches from what a worker would be given."""
        is_naive = target.variables.get("MXNET_ENGINE_TYPE") == "NaiveEngine"
        threads = target.threads and counted(target.threads, "thread")
        is_on = {
            STATIC: case.work.mode == "static",
            FUSION: case.work.parameters["fusion"],
            "oneDNN off": target.variables.get("MXNET_MKLDNN_ENABLED") == "0",
            ENGINE: is_naive and not threads,
            f"{threads} and {ENGINE}" if is_naive else threads: threads,
        }
        return [name for name in is_on if is_on[name]]

    def seconds(self, names):
        return 1 / math.prod(self.gains.get(name, 1.0) for name in names)

    def observe(self, targets, case_pair, settings, budget):
        ours, theirs = map(self.switches_of, targets, (case_pair.baseline, case_pair.candidate))
        if self.crashing in theirs:
            return Observation(WHOLE.id, faults={"candidate": Fault("crashed", "killed by SIGSEGV")})
        before, after = self.seconds(ours), self.seconds(theirs)
        values = ValueComparison("differ" if self.wrong in theirs else "agree", "output 0 is off")
        phases = {"forward": PairTimes(after / before, before, after)}
        return Observation(WHOLE.id, phases, values=values if settings.values else None)

    def checker(self, targets, case_pairs, settings, seeks_gain, title):
        assert seeks_gain and not self.switches_of(targets[0], case_pairs[0].baseline)
        ratio = self.seconds(self.switches_of(targets[1], case_pairs[0].candidate)) ** self.confirmed
        return types.SimpleNamespace(run=lambda keep: [comparison({"forward": (1.0, ratio)})])


def comparison(phases, values="agree"):
    found = {
        name: PhaseComparison(
            ratio, 0, 0, "", seconds, pair_ratios=[ratio * k for k in (0.99, 1, 1, 1, 1.01)]
        )
        for name, (seconds, ratio) in phases.items()
    }
    return Comparison(WHOLE.id, "graph.Model", "", phases=found, values=ValueComparison(values))


def tuned(machine, cores=1, threads=1, asked=None, found=None):
    environment = dict(cores=cores, threads=threads, threads_asked=asked, variables={}, mxnet="1.9.1")
    found = found or Tuning()
    with mock.patch.multiple(trial, observe=machine.observe, Checker=machine.checker):
        tuning.tune(Target(interpreters.current()), WHOLE, Settings(), 4, "MKLDNN", environment, found)
    return found


def test_gains_add_up_to_a_recipe():
    found = tuned(
        MadeUpMachine({FUSION: 1.5, STATIC: 1.1, ENGINE: 1.01, "2 threads": 1.6, "4 threads": 1.62}), 4
    )
    assert (found.verdict, found.settings) == ("faster", [STATIC, FUSION, "2 threads"])
    assert (
        found.low < found.speedup == pytest.approx(1.5 * 1.1 * 1.6, rel=1e-3) and found.speedup < found.high
    )
    assert [row.samples_per_core_s for row in found.thread_counts if not row.naive_engine] == pytest.approx(
        [6.6, 5.28, 2.673]
    )
    text = repr(Model(tuning=found))
    assert "export OMP_NUM_THREADS=2" in text and "2.64 times as fast" in text
    assert "net.optimize_for(*inputs, backend='MKLDNN', static_alloc=True, static_shape=True)" in text


def test_threads_that_pay_only_with_the_naive_engine_are_found():
    found = tuned(MadeUpMachine({"2 threads": 0.9, "2 threads and the naive engine": 1.8}), cores=2)
    assert (found.variables["OMP_NUM_THREADS"], found.variables["MXNET_ENGINE_TYPE"]) == ("2", "NaiveEngine")
    assert "2, naive engine" in repr(Model(tuning=found))
    for name in ("table", "markdown", "html"):
        assert "from one thread" in " ".join(reports.render(Model(tuning=found), name).split())


def test_fusion_comes_with_static_allocation_even_where_that_alone_gains_nothing():
    found = tuned(MadeUpMachine({FUSION: 1.2}))
    assert found.settings == [FUSION] and "static_alloc=True" in found.code[0]


def test_a_likely_gain_is_named_though_it_gives_no_recipe():
    found = Tuning("not confirmed", settings=["2 threads"], speedup=1.4, low=1.1, high=1.7)
    found.confirmation = comparison({"forward": (1.0, 0.7)})
    text = " ".join(repr(Model(tuning=found)).split())
    assert "With 2 threads, it measured 1.40" in text and "likely gain" in text and "export" not in text


def test_an_interrupted_search_shows_the_trials_that_it_made():
    class Interrupted(MadeUpMachine):
        def observe(self, targets, case_pair, settings, budget):
            if self.switches_of(targets[0], case_pair.baseline):
                raise KeyboardInterrupt
            return super().observe(targets, case_pair, settings, budget)

    found = Tuning("interrupted")
    with pytest.raises(KeyboardInterrupt):
        tuned(Interrupted({STATIC: 1.2}), found=found)
    text = repr(Model(tuning=found))
    assert STATIC in text and "1.20x" in text and "was interrupted" in text


def test_turning_onednn_off_gives_up_fusion():
    found = tuned(MadeUpMachine({FUSION: 1.2, "oneDNN off": 2}))
    assert (found.variables, found.code) == ({"MXNET_MKLDNN_ENABLED": "0"}, ["net.hybridize()"])
    assert [each.setting for each in found.trials if each.kept] == found.settings == ["oneDNN off"]


def test_where_nothing_helps_it_says_so():
    found = tuned(MadeUpMachine({FUSION: 3, ENGINE: 2, STATIC: 0.9}, wrong=FUSION, crashing=ENGINE))
    assert (found.verdict, found.variables, found.code) == ("nothing helps", {}, [])
    text = repr(Model(tuning=found))
    assert "nothing helps" in text and "it changes the outputs" in text and "killed by SIGSEGV" in text


def test_a_gain_that_fresh_processes_do_not_repeat_gives_no_recipe():
    found = tuned(MadeUpMachine({ENGINE: 1.3}, confirmed=0))
    assert (found.verdict, found.variables) == ("not confirmed", {})


def test_threads_stay_within_the_quota_and_as_the_user_fixed_them():
    crowded = tuned(MadeUpMachine({"3 threads": 2, "32 threads": 9}), cores=3, threads=32)
    assert ({row.threads for row in crowded.thread_counts}, crowded.settings) == ({1, 2, 3}, ["3 threads"])
    fixed = tuned(MadeUpMachine({"2 threads": 2}), cores=2, asked=1)
    assert ([row.latency_s for row in fixed.thread_counts], fixed.settings) == ([1, 0.5, 1], [])


def test_a_training_step_is_judged_whole_and_wrong_values_win_over_speed():
    found = Tuning()
    tuning.conclude(found, comparison({"forward": (1.0, 1.2), "backward": (3.0, 0.6)}))
    assert (found.verdict, found.speedup) == ("faster", pytest.approx(4 / 3, rel=1e-3))
    tuning.conclude(found, comparison({"forward": (1.0, 0.5)}, values="differ"))
    assert found.verdict == "differs"


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (TunedModel(WHOLE, False, "ONEDNN", {}), [STATIC, FUSION, "oneDNN off", ENGINE, ALLOCATOR]),
        (
            TunedModel(WHOLE, False, "MKLDNN", {"MXNET_MKLDNN_ENABLED": "0"}),
            [STATIC, "oneDNN on", ENGINE, ALLOCATOR],
        ),
        (
            TunedModel(WHOLE.on_side(Side(set={"run_backward": True}, mode="static")), False, "MKLDNN", {}),
            ["oneDNN off", ENGINE, ALLOCATOR],
        ),
        (TunedModel(WHOLE, False, None, {"MXNET_ENGINE_TYPE": "NaiveEngine"}), [STATIC, ALLOCATOR]),
        (TunedModel(WHOLE, True, "MKLDNN", {}), [STATIC, ENGINE, "cuDNN's fastest algorithms"]),
    ],
)
def test_the_switches_that_fit_are_tried_in_their_order(monkeypatch, model, names):
    monkeypatch.setattr(switches, "sys", types.SimpleNamespace(platform="linux"))
    assert [switch.name for switch in switches.for_tuning(model)] == names


def all_but_onednn_off():
    found = switches.for_tuning(TunedModel(WHOLE, False, compat.onednn_name(), {}))
    return switches.combined(switch for switch in found if switch.name != "oneDNN off")


def test_real_processes_run_with_the_options_and_agree(saved, convnet):
    with Target(interpreters.current()) as target:
        [description] = [each for each in target.describe(None) if each.name == "graph.Model"]
        parameters = {"symbol_file": saved(convnet), "inputs": {"data": (2, 4, 8, 8)}}
        whole = Case(Work(description, parameters, "hybrid"))
        sides, method = (Side(), all_but_onednn_off()), trial.Method([Settings(runs=2)])
        outcomes = trial.try_setting("all", sides, (target, target), [CasePair(whole, whole, whole)], method)
    [seen] = outcomes[whole.id].brief_pairs
    assert (seen.faults, seen.mode, seen.values.status) == ({}, "static", "agree")


@pytest.mark.parametrize("version", ["1.8.0", mx.__version__])
def test_the_code_to_paste_runs(version):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Conv2D(4, 3), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Activation("relu"))
    net.initialize()
    inputs = [mx.nd.random.uniform(shape=(1, 3, 8, 8))]
    expected, backend = net(*inputs).asnumpy(), compat.onednn_name()
    names = {"mx": mx, "net": net, "inputs": inputs}
    exec("\n".join(recipe.code_for(WHOLE.on_side(all_but_onednn_off()).work, backend, version)), names)
    assert names["net"](*inputs).asnumpy() == pytest.approx(expected, abs=1e-5)
    assert ("_sg_mkldnn_conv" in names["net"]._cached_graph[1].tojson()) == bool(backend)
