import math
import re
from xml.etree import ElementTree

import matplotlib
import pytest

from gluonbench import reports
from gluonbench.reports import overview
from gluonbench.reports.html import case_table, forest
from gluonbench.reports.sweeps import sweeps
from gluonbench.results.documents import Check
from gluonbench.results.result import Phase


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("text")]


def test_a_sweep_has_a_curve_for_each_value_of_the_rest(timed):
    grid = [{"data": [rows, 8], "act": act} for act in ("relu", "tanh") for rows in (64, 2)]
    (sweep,) = sweeps([timed("a", parameters=parameters) for parameters in grid])
    assert sweep.axis == "data[0]"
    assert sweep.curves == {"act=relu": [(2, 1), (64, 0)], "act=tanh": [(2, 3), (64, 2)]}


def test_shapes_of_one_size_are_no_sweep(timed):
    assert sweeps([timed("a", parameters={"data": shape}) for shape in ([2, 8], [8, 2])]) == []


def test_a_histogram_is_centred_on_the_median_and_keeps_outliers():
    heights = case_table.histogram(Phase.of([1.0] * 99 + [50.0]))
    assert heights == "0" * 15 + "9" + "0" * 14 + "1"


def test_the_forest_plot_places_ratios_on_a_log_scale_beside_the_band(judged):
    ratios = [4.0, 2.0, 1.0]
    check = Check(settings={"threshold": 100}, comparisons=[judged(str(r), "slower", r) for r in ratios])
    picture = forest.chart(check, overview.ranked(check)).wide

    def middles(colour):
        paths = [e for e in ElementTree.fromstring(picture).iter("path") if colour in e.get("style", "")]
        return [
            [float(x) for x in re.findall(r"[ML] (\S+)", e.get("d"))]
            for e in paths
            if "clip-path" in e.attrib
        ]

    four, two, one = (sum(ends) / 2 for ends in middles("stroke: var(--bad)") if len(ends) == 2)
    (band,) = middles("var(--band)")
    assert four - two == pytest.approx(two - one, abs=0.01)
    assert max(band) == pytest.approx(two, abs=0.1)
    assert math.isclose((min(band) + max(band)) / 2, one, abs_tol=0.1)


def test_the_forest_plot_of_many_cases_keeps_every_change(judged):
    cases = [judged(f"open{n}", "inconclusive", 1.04) for n in range(100)]
    check = Check(comparisons=[*cases, judged("better", "faster", 0.5), judged("worse", "slower", 2.0)])
    chart = forest.chart(check, overview.ranked(check))
    assert {"worse", "better"} <= set(texts(chart.narrow))
    assert "25 of 102" in chart.caption


def test_the_users_matplotlib_settings_neither_count_nor_change(mixed_check):
    plain = reports.render(mixed_check, "html")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        assert reports.render(mixed_check, "html") == plain
        assert matplotlib.rcParams["font.size"] == 30
