"""The search, against a machine whose speeds are made up, and each of its parts against real MXNet."""

import types

import pytest

from gluonbench import reports
from gluonbench.cases.case import Case
from gluonbench.cases.work import Work
from gluonbench.commands.documents import Model
from gluonbench.commands.model import choices, tuning
from gluonbench.commands.model.choices import Choice
from gluonbench.common.description import Description
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.model import Tuning
from gluonbench.results.observation import Fault, Observation, PairTimes
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

WHOLE = Case(Work(Description("graph.Model", {"fusion": False}), mode="hybrid"))
FUSION, STATIC, ENGINE = "subgraph fusion", "static allocation and shapes", "the naive engine"


class MadeUpBench:
    """Each option multiplies the speed. `confirmed` is how much of that the confirmation sees."""

    def __init__(self, gains, confirmed=1.0, wrong=None, crashing=None):
        self.gains, self.confirmed, self.wrong, self.crashing = gains, confirmed, wrong, crashing
        self.target, self.whole = types.SimpleNamespace(ctx="cpu"), WHOLE

    def seconds(self, choice):
        seconds = 1.0
        for option in choice.options:
            seconds /= self.gains.get(option.name, 1.0)
        return seconds

    def pair(self, ours, theirs, is_second):
        newest = theirs.options[-1].name
        if newest == self.crashing:
            return Observation("id", faults={"candidate": Fault("crashed", "killed by SIGSEGV")})
        before, after = self.seconds(ours), self.seconds(theirs)
        values = ValueComparison("differ" if newest == self.wrong else "agree", "output 0 is off")
        phases = {"forward": PairTimes(after / before, before, after)}
        return Observation("id", phases, values=values if is_second else None)

    def against_defaults(self, winner):
        return comparison({"forward": (1.0, self.seconds(winner) ** self.confirmed)})


def comparison(phases, values="agree"):
    found = {
        name: PhaseComparison(
            ratio, 0, 0, "", seconds, pair_ratios=[ratio * k for k in (0.99, 1, 1, 1, 1.01)]
        )
        for name, (seconds, ratio) in phases.items()
    }
    return Comparison("id", "graph.Model", "", phases=found, values=ValueComparison(values))


def tuned(bench, cores=1, threads=1, asked=None):
    environment = {
        "cores": cores,
        "threads": threads,
        "threads_asked": asked,
        "variables": {},
        "mxnet": "1.9.1",
    }
    found = Tuning()
    tuning.tune(
        bench,
        types.SimpleNamespace(facts=types.SimpleNamespace(fusion_backend="MKLDNN"), batch=4),
        environment,
        found,
    )
    return found


def test_gains_add_up_to_a_recipe():
    found = tuned(
        MadeUpBench({FUSION: 1.5, STATIC: 1.1, ENGINE: 1.01, "2 threads": 1.6, "4 threads": 1.62}), 4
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
    found = tuned(MadeUpBench({"2 threads": 0.9, "2 threads and the naive engine": 1.8}), cores=2)
    assert (found.variables["OMP_NUM_THREADS"], found.variables["MXNET_ENGINE_TYPE"]) == ("2", "NaiveEngine")
    assert "2, naive engine" in repr(Model(tuning=found))
    for name in ("table", "markdown", "html"):
        assert "from one thread" in " ".join(reports.render(Model(tuning=found), name).split())


def test_fusion_comes_with_static_allocation_even_where_that_alone_gains_nothing():
    found = tuned(MadeUpBench({FUSION: 1.2}))
    assert found.settings == [FUSION] and "static_alloc=True" in found.code[0]


def test_a_likely_gain_is_named_though_it_gives_no_recipe():
    found = Tuning("not confirmed", settings=["2 threads"], speedup=1.4, low=1.1, high=1.7)
    found.confirmation = comparison({"forward": (1.0, 0.7)})
    text = " ".join(repr(Model(tuning=found)).split())
    assert "With 2 threads, it measured 1.40" in text and "likely gain" in text and "export" not in text


def test_an_interrupted_search_shows_the_trials_that_it_made():
    bench, found = MadeUpBench({STATIC: 1.2}), Tuning("interrupted")
    pair = bench.pair

    def interrupted(ours, theirs, is_second):
        if ours.options:
            raise KeyboardInterrupt
        return pair(ours, theirs, is_second)

    bench.pair = interrupted
    network = types.SimpleNamespace(facts=types.SimpleNamespace(fusion_backend="MKLDNN"), batch=4)
    with pytest.raises(KeyboardInterrupt):
        tuning.tune(bench, network, {"cores": 1, "variables": {}}, found)
    text = repr(Model(tuning=found))
    assert STATIC in text and "1.20x" in text and "was interrupted" in text


def test_turning_onednn_off_gives_up_fusion():
    found = tuned(MadeUpBench({FUSION: 1.2, "oneDNN off": 2}))
    assert (found.variables, found.code) == ({"MXNET_MKLDNN_ENABLED": "0"}, ["net.hybridize()"])
    assert [trial.setting for trial in found.trials if trial.kept] == found.settings == ["oneDNN off"]


def test_where_nothing_helps_it_says_so():
    found = tuned(MadeUpBench({FUSION: 3, ENGINE: 2, STATIC: 0.9}, wrong=FUSION, crashing=ENGINE))
    assert (found.verdict, found.variables, found.code) == ("nothing helps", {}, [])
    text = repr(Model(tuning=found))
    assert "nothing helps" in text and "it changes the outputs" in text and "killed by SIGSEGV" in text


def test_a_gain_that_fresh_processes_do_not_repeat_gives_no_recipe():
    found = tuned(MadeUpBench({ENGINE: 1.3}, confirmed=0))
    assert (found.verdict, found.variables) == ("not confirmed", {})


def test_threads_stay_within_the_quota_and_as_the_user_fixed_them():
    crowded = tuned(MadeUpBench({"3 threads": 2, "32 threads": 9}), cores=3, threads=32)
    assert ({row.threads for row in crowded.thread_counts}, crowded.settings) == ({1, 2, 3}, ["3 threads"])
    fixed = tuned(MadeUpBench({"2 threads": 2}), cores=2, asked=1)
    assert ([row.latency_s for row in fixed.thread_counts], fixed.settings) == ([1, 0.5, 1], [])


def test_a_training_step_is_judged_whole_and_wrong_values_win_over_speed():
    found = Tuning()
    tuning.conclude(found, comparison({"forward": (1.0, 1.2), "backward": (3.0, 0.6)}))
    assert (found.verdict, found.speedup) == ("faster", pytest.approx(4 / 3, rel=1e-3))
    tuning.conclude(found, comparison({"forward": (1.0, 0.5)}, values="differ"))
    assert found.verdict == "differs"


def all_but_onednn_off():
    found = choices.options_for(WHOLE, "cpu", compat.onednn_name(), {})
    return Choice(tuple(option for option in found if option.name != "oneDNN off"))


def test_real_processes_run_with_the_options_and_agree(saved, convnet):
    with Target(interpreters.current()) as target:
        [description] = [each for each in target.describe(None) if each.name == "graph.Model"]
        parameters = {"symbol_file": saved(convnet), "inputs": {"data": (2, 4, 8, 8)}}
        bench = tuning.Bench(target, Case(Work(description, parameters, "hybrid")), Settings(runs=2))
        seen = bench.pair(Choice(), all_but_onednn_off(), is_second=True)
    assert (seen.faults, seen.mode, seen.values.status) == ({}, "static", "agree")


@pytest.mark.parametrize("version", ["1.8.0", mx.__version__])
def test_the_code_to_paste_runs(version):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Conv2D(4, 3), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Activation("relu"))
    net.initialize()
    inputs = [mx.nd.random.uniform(shape=(1, 3, 8, 8))]
    expected, backend = net(*inputs).asnumpy(), compat.onednn_name()
    names = {"mx": mx, "net": net, "inputs": inputs}
    exec("\n".join(all_but_onednn_off().code(WHOLE, backend, version)), names)
    assert names["net"](*inputs).asnumpy() == pytest.approx(expected, abs=1e-5)
    assert ("_sg_mkldnn_conv" in names["net"]._cached_graph[1].tojson()) == bool(backend)
