"""How a tree of blocks is folded and drawn."""

from gluonbench.reports import block_tree
from gluonbench.reports.charts import drawing
from gluonbench.results.blocks import BlockTime


def shown(*blocks):
    made = [BlockTime("net", path, kind, 1, seconds) for path, kind, seconds in blocks]
    [charts], [table] = (section.blocks for section in block_tree.sections(made))
    return [(row.depth, row.label, row.cells["Share"].text) for row in table.rows], table, charts.make()[0]


def test_repeated_blocks_fold_up_and_small_ones_are_summed():
    layers = [each for n in range(4) for each in ((f"cell{n}", "Cell", 10), (f"cell{n}.dense", "Dense", 9))]
    small = [("a", "Dropout", 0.5), ("b", "Flatten", 0.5)]
    rows, table, _ = shown(
        ("", "Net", 100), *layers, ("cell4", "Cell", 59), ("cell4.dense", "Dense", 9), *small
    )
    assert rows == [
        (0, "net", "100.0%"),
        (1, "cell0, cell1 ... cell3 (x4)", "40.0%"),
        (2, "dense", "36.0%"),
        (1, "cell4", "59.0%"),  # it is no repeat, as it takes much longer
        (2, "dense", "9.0%"),
        (1, "2 small blocks", "1.0%"),
    ]
    assert len(table.notes) == 1


def test_children_that_do_not_add_up_are_pointed_out():
    assert "add up to 50% of it" in shown(("", "Net", 2), ("body", "Dense", 1))[1].notes[1]


def test_the_chart_keeps_the_part_of_a_name_that_differs():
    names = [f"a_very_long_name_for_the_{word}_projection_of_a_layer" for word in ("query", "<b>")]
    chart = shown(("", "Net", 2), *((name, "Dense", 1) for name in names))[2]
    narrow, wide = (drawing.draw(chart, width).body for width in (drawing.NARROW, drawing.WIDE))
    assert ">\u2026query\u2026</text>" in narrow and ">\u2026&lt;b&gt;\u2026</text>" in narrow
    assert f">{names[0]} Dense 50%</text>" in wide
