import dataclasses
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gluonbench import reports
from gluonbench.cli.main import main
from gluonbench.commands.history import read_nights
from gluonbench.judge.accept_file import Accepted
from gluonbench.judge.history.analysis import history_of
from gluonbench.judge.stats.changes import ChangeDetector
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import Comparison, PhaseComparison
from gluonbench.results.documents import Check
from gluonbench.results.files import storage


def places(changes):
    return [(each.id, each.after_label) for each in changes]


def test_steps_come_newest_first_with_their_size_files_and_command(history, noisy):
    times = noisy()
    times[1, 8:] *= 1.3
    times[2, 15:] *= 0.5
    times[3, [5, 6, 23]] *= 3
    times[:, 12] *= 2
    times[4, :10] = times[5, 14:] = np.nan
    found = history(times)
    assert places(found.changes) == [("c2", "v15"), ("c1", "v8")]
    faster, slower = found.steps
    assert slower.low < 1.3 < slower.high and (Path(slower.before).name, Path(slower.after).name) == (
        "992-0.json",
        "991-0.json",
    )
    assert "--baseline OLD_BUILD --candidate . --op nn.Dense --set units=1" in slower.command
    assert "--baseline . --candidate OLD_BUILD" in faster.command
    assert int(shlex.split(slower.command)[-2]) == round(50 * (slower.ratio - 1))  # --threshold


@pytest.mark.parametrize(("build", "status", "log"), [("true", 7, "built checked"), ("exit 1", 125, "built")])
def test_the_command_builds_each_commit_and_skips_one_that_does_not_build(
    history, noisy, tmp_path, build, status, log
):
    times = noisy()
    times[1, 8:] *= 1.3
    [step] = history(times, build=f"echo 'built'; {build}").steps
    (tmp_path / "gluonbench").write_text("#!/bin/sh\necho checked; exit 7")
    (tmp_path / "gluonbench").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(shlex.split(step.command), env=path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (status, log.split())


@pytest.mark.parametrize("moved", [8, 6])
def test_a_shift_of_all_or_most_is_said_once(history, noisy, moved):
    times = noisy()
    times[:moved, 12:] *= 1.5
    found = history(times)
    assert (places(found.shifts), found.steps) == ([("everything", "v12")], [])


@pytest.mark.parametrize("cases", [1, 2])
def test_a_few_cases_are_not_taken_for_the_weather(history, noisy, cases):
    times = noisy(cases)
    times[0, 12:] *= 1.5
    assert places(history(times).changes) == [("c0", "v12")]


def test_a_drift_is_no_staircase(history, noisy):
    times = noisy(count=70)
    times[0] *= 1.02 ** (np.arange(70) / 7)
    found = history(times)
    assert (places(found.drifts), found.steps) == ([("c0", "v69")], [])
    assert found.drifts[0].ratio == pytest.approx(1.21, abs=0.04)


@pytest.mark.parametrize(
    "change",
    [
        *(
            lambda run, key=key: run.environment.update({key: 2})
            for key in ("ctx", "processor", "threads", "host")
        ),
        lambda run: run.timing.__setitem__(0, 1),
        lambda run: run.settings.update(warmup=0),
        lambda run: [vars(each).update(mode="hybrid") for each in run.results],
        lambda run: run.work.update({each.id: "edited" for each in run.results}),
    ],
)
def test_another_setup_makes_no_step(history, noisy, change):
    times = noisy()
    times[:4, 12:] *= 2

    def edit(night, run):
        if night >= 12:
            change(run)
        return [run]

    found = history(times, edit)
    assert found.changes == [] and len([each for each in found.series if each.id == "c0"]) == 2


def test_shards_on_throwaway_hosts_are_joined_also_beside_their_whole(history, noisy):
    def edit(night, run):
        run.environment.update(host=f"runner-{night}", numpy="1.23" if night < 12 else "1.26")
        parts = [dataclasses.replace(run, shard=(k + 1, 2), results=run.results[k::2]) for k in range(2)]
        parts[1].created = parts[1].created.replace("T00", "T01")
        return [[*parts, run], [run, *parts], parts][night % 3]

    times = noisy()
    times[1, 12:] *= 1.5
    found = history(times, edit)
    assert len(found.nights) == 24 and places(found.changes) == [("c1", "v12")]
    assert found.steps[0].notes == ["numpy changed too"]


def test_checks_give_ratios_against_one_baseline(history, noisy):
    def edit(night, run):
        ratio = 2.0 if night >= 16 else 1.2 if night >= 8 else 1.0
        phases = {"forward": PhaseComparison(ratio, 0, 9, "same")}
        cases = [Comparison(f"c{row}", "c", "same", phases=phases) for row in range(6)]
        return [
            Check(
                **{key: getattr(run, key) for key in ("created", "label", "environment")},
                comparisons=cases,
                baseline_environment={"library_sha256": str(night >= 16)},
            )
        ]

    found = history(noisy(), edit)
    assert {each.after_label for each in found.steps} == {"v8"} and len(found.changes) == 6


def test_memory_has_steps_too(history, noisy):
    def edit(night, run):
        run.results[0].peak_memory_bytes = 2**24 * (1 + (night >= 9))
        run.results[1].peak_memory_bytes = 4096 * (night >= 9)
        return [run]

    [step] = history(noisy(), edit).changes
    assert (step.phase, step.ratio) == ("memory", pytest.approx(2)) and "--no-memory" not in step.command


def test_only_a_recent_standing_unaccepted_slowdown_fails(history, noisy):
    times = noisy()
    times[0, 18:] *= 1.5
    times[1, 16:20] *= 2
    assert history(times).exit_status == 0 and history(times, fail_within=3).exit_status == 0
    assert places(each for each in history(times, fail_within=10).steps if each.fails) == [("c0", "v18")]
    for limit, status in ((2, 0), (1.2, 1)):
        accepted = [Accepted(case="c0", reason="known", max_ratio=limit)]
        assert history(times, accepted=accepted, fail_within=10).exit_status == status


def test_bad_files_are_named_and_every_format_shows_the_rest(history, noisy, tmp_path, capsys):
    times = noisy()
    times[0, 12:] *= 1.5
    history(times, lambda night, run: [dataclasses.replace(run, label=f"<b>{night}|", complete=night != 3)])
    (tmp_path / "cut.json").write_text('{"format": 1, "ki')
    (tmp_path / "package.json").write_text("[]")
    (tmp_path / "when.json").write_text(json.dumps({"format": 1, "kind": "run", "created": "lately"}))
    names = [str(tmp_path / f"history{ending}") for ending in reports.EXTENSIONS]
    for _ in range(2):
        assert main(["history", str(tmp_path), "--output", *names]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "1 step in 23 nights" in said and "between <b>11| and <b>12|" in said
    assert sorted(Path(name).name for name in storage.load(names[0]).left_out) == [
        "996-0.json",
        "cut.json",
        "package.json",
        "when.json",
    ]
    assert all("c0" in Path(name).read_text() for name in names if not name.endswith("xml"))
    assert "<b>" not in (tmp_path / "history.html").read_text()
    assert main(["report", names[0]]) == 0 and main(["history", str(tmp_path / "cut.json")]) == 2


def test_files_of_the_first_release_are_read(tmp_path):
    later = shutil.ignore_patterns("history.json", "capacity.json", "check-explained.json")
    shutil.copytree(Path(__file__).parents[1] / "report" / "samples", tmp_path / "old", ignore=later)
    found = history_of(read_nights([tmp_path]), Settings())
    assert not found.left_out and {each.unit for each in found.series} >= {"s", "ratio"}
    assert "Too early to tell" in reports.render(found, "table")


@pytest.mark.parametrize("seed", range(20))
def test_a_step_is_found_where_it_is_whatever_the_scale_and_direction(seed):
    random = np.random.RandomState(seed)
    count, size = random.randint(12, 200), random.choice([-1, 1]) * random.uniform(0.4, 2)
    place = random.randint(3, count - 2)
    logs = random.normal(random.uniform(-12, 20), 0.04, count)
    detector = ChangeDetector(0.04, 200 * count)
    assert detector.find(logs)[0] == []
    [found] = detector.find(logs + size * (np.arange(count) >= place))[0]
    assert found.end == place and found.size.log_ratio == pytest.approx(size, abs=0.08)


@pytest.mark.parametrize("noise, nights", [(0.04, 60), (0.13, 20), (0.3, 40)])
def test_the_least_step_parts_those_that_are_found_from_those_that_are_not(noise, nights):
    random, detector = np.random.RandomState(0), ChangeDetector(noise, 20 * nights)
    found = {0.5: 0, 1.75: 0}
    for _ in range(40):
        logs = random.normal(0, noise, nights)
        step = np.log(detector.least_step(logs)) * (np.arange(nights) >= nights // 2)
        for share in found:
            found[share] += bool(detector.find(logs + share * step)[0])
    assert found[0.5] <= 6 and found[1.75] >= 34


def test_a_history_too_noisy_to_show_a_step_says_so(history, noisy):
    assert reports.render(history(noisy(count=40)), "table").startswith("No step or drift in 40 nights.")
    assert "the noise could hide one of" in reports.render(history(noisy(count=40) ** 8), "table")
