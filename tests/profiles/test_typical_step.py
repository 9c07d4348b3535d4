"""What is typical of steps with known times."""

import pytest

from gluonbench.results.blocks import Recording
from gluonbench.worker.recording import steps


def summary(make, count=33):
    found = []
    for number in range(count):
        found.append(steps.Step(steps.is_split(number), called={("net", True)}))
        seconds, waits_s = make(number, found[-1].is_split)
        found[-1].seconds.update(seconds)
        found[-1].waits_s.update(waits_s)
    recording = Recording()
    steps.summarize(steps.typical(found), recording)
    return recording


@pytest.mark.parametrize(("undisturbed_s", "overlap_s"), [(100, 0), (110, 0), (85, 15), (50, 30)])
def test_only_what_can_hide_behind_mxnet_is_taken_off(undisturbed_s, overlap_s):
    parts = {"data": 40, "forward": 10, "backward": 30, "update": 20}
    found = summary(
        lambda _, is_split: (parts, {"backward": 30}) if is_split else ({"other": undisturbed_s}, {})
    )
    assert found.overlap_s == overlap_s
    expected = {**parts, "data": 40 - overlap_s * 2 / 3, "update": 20 - overlap_s / 3, "other": 0}
    assert found.step_s == pytest.approx(expected)


@pytest.mark.parametrize("workers", [2, 4])
def test_data_that_comes_in_bursts_counts_with_its_mean(workers):
    found = summary(
        lambda number, _: ({"forward": 5, "data": 0 if number % workers else 10 * workers}, {}), 32
    )
    assert found.step_s["data"] == 10
