import re
from xml.etree import ElementTree

import pytest

from gluonbench.reports.charts import drawing
from gluonbench.reports.charts.chart import Axis, Chart, round_number
from gluonbench.reports.charts.sweeps import sweeps
from gluonbench.reports.formats import html
from gluonbench.reports.kinds import report_of
from gluonbench.reports.report import Cell, Charts
from gluonbench.results.documents import Check, Run


def only_chart(document):
    (chart,) = [chart for block in report_of(document).blocks(Charts) for chart in block.make()]
    return chart


def drawn(chart, width=drawing.WIDE):
    return ElementTree.fromstring(f"<svg>{drawing.draw(chart, width).body}</svg>")


def texts(svg):
    return [element.text for element in svg.iter("text")]


def test_a_sweep_has_a_curve_for_each_value_of_the_rest(timed):
    grid = [{"data": [rows, 8], "act": act} for act in ("relu", "tanh") for rows in (64, 2)]
    (sweep,) = sweeps([timed("a", parameters=parameters) for parameters in grid])
    assert sweep.axis == "data[0]"
    assert sweep.curves == {"act=relu": [(2, 1), (64, 0)], "act=tanh": [(2, 3), (64, 2)]}


def test_shapes_of_one_size_are_no_sweep(timed):
    assert sweeps([timed("a", parameters={"data": shape}) for shape in ([2, 8], [8, 2])]) == []


def test_a_histogram_is_centred_on_the_median_and_keeps_outliers():
    heights = html.histogram(Cell("", 1.0, samples=[1.0] * 99 + [50.0]))
    assert heights == "0" * 15 + "9" + "0" * 14 + "1"


def test_the_forest_plot_places_ratios_on_a_log_scale_beside_the_band(judged):
    ratios = [4.0, 2.0, 1.0]
    check = Check(settings={"threshold": 100}, comparisons=[judged(str(r), "slower", r) for r in ratios])
    picture = drawn(only_chart(check))

    def styled(tag, style):
        return [each for each in picture.iter(tag) if style in each.get("style")]

    four, two, one = (float(re.match(r"M(\S+)", e.get("d"))[1]) for e in styled("path", "fill:var(--bad)"))
    (band,) = styled("path", "var(--band)")
    left, right = map(float, re.match(r"M(\S+) [\d.]+H([\d.]+)", band.get("d")).groups())
    assert four - two == pytest.approx(two - one, abs=0.11)
    assert right == pytest.approx(two, abs=0.1) and (left + right) / 2 == pytest.approx(one, abs=0.1)
    for middle, line in zip((four, two, one), styled("polyline", "var(--bad)"), strict=True):
        low, high = (float(point.split(",")[0]) for point in line.get("points").split())
        assert low < middle < high


def test_the_forest_plot_of_many_cases_keeps_every_change(judged):
    cases = [judged(f"open{n}", "inconclusive", 1.04) for n in range(100)]
    check = Check(comparisons=[*cases, judged("better", "faster", 0.5), judged("worse", "slower", 2.0)])
    chart = only_chart(check)
    assert {"worse", "better"} <= set(texts(drawn(chart, drawing.NARROW)))
    assert "25 of 102" in chart.caption


@pytest.mark.parametrize(
    ("low", "high", "is_log", "ticks"),
    [
        (0.93, 1.31, True, "0.95 1 1.05 1.1 1.15 1.2 1.25 1.3"),
        (0.3, 30, True, "0.5 1 2 5 10 20"),
        (1, 1e12, True, "1 100 10k 1M 100M 10G 1000G"),
        (0, 222, False, "0 50 100 150 200"),
        (-1.1, 1.1, False, "-1 -0.5 0 0.5 1"),
    ],
)
def test_ticks_are_few_and_round(low, high, is_log, ticks):
    chart = Chart("", Axis(low, high, round_number, is_log=is_log), ["row"], [], 20)
    assert texts(drawn(chart))[:-1] == ticks.split()


def test_a_sweep_through_zero_is_drawn_to_scale(timed):
    run = Run(results=[timed(f"a{n}", benchmark="a", parameters={"axis": n}) for n in (-1, 0, 2)])
    marks = [link.find("path").get("d") for link in drawn(only_chart(run)).iter("a")]
    first, second, third = (float(re.match(r"M(\S+)", mark)[1]) for mark in marks)
    assert third - second == pytest.approx(2 * (second - first), abs=0.2)
