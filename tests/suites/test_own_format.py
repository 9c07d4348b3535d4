import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

from gluonbench.cases.suites import entry, own_format
from gluonbench.cases.suites.suite import CONFIGS, built_in
from gluonbench.reports.text import labels

SAMPLE = Path(__file__).parent / "samples/format-1.yaml"


def dense(parameters, more=""):
    return f"cases:\n  - {{benchmark: Dense, parameters: {{{parameters}}}, {more}}}\n"


def test_format_1_keeps_its_ids(selected):
    assert [case.id for case in selected(SAMPLE)] == SAMPLE.with_suffix(".ids").read_text().split()


def test_the_published_schema_is_current_and_accepts_the_suites():
    published = json.loads((CONFIGS / "suite.schema.json").read_text())
    described = {"Suite": published, **published["$defs"]}
    read = {"Suite": own_format.SUITE, "Case": entry.CASE, "Expect": entry.EXPECT, "Output": entry.OUTPUT}
    for name, keys in read.items():
        assert list(described[name]["properties"]) == list(keys.schemas)
    jsonschema.Draft202012Validator.check_schema(published)
    validator = jsonschema.Draft202012Validator(published)
    for path in built_in().values():
        validator.validate(yaml.safe_load(path.read_text()))
    assert not validator.is_valid({"cases": [{"benchmrk": "Dense"}]})


@pytest.mark.parametrize(
    "parameters",
    [
        "data: [8, 3], units: 3.0, use_bias: FALSE",
        "data: (8, 3), units: '3', use_bias: no",
        "Data: 8X3, ' UNITS ': 3e0, Use Bias: 0",
        "data: {shape: '8,3'}, units: =1 + 2, use-bias: off, dtype: Float32",
    ],
)
def test_spellings_of_one_case(cases_in, parameters):
    assert cases_in(dense(parameters))[0].id == "nn.Dense[data=8x3,units=3,use_bias=false]"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_ends(cases_in, encoding):
    [case] = cases_in(dense("units: 4", "name: größe").replace("\n", "\r\n").encode(encoding))
    assert (case.labels.name, case.id) == ("größe", "nn.Dense[units=4]")


def test_text_that_yaml_would_convert_stays_text(cases_in):
    [case] = cases_in(
        "cases: [{name: 1.10, op: Convolution, parameters: {cudnn_tune: off}, env: {A: 1.10, B: true}}]"
    )
    assert (case.labels.name, case.work.changed, case.work.env) == (
        "1.10",
        {"cudnn_tune": "off"},
        {"A": "1.10", "B": "1"},
    )


@pytest.mark.parametrize(
    ("written", "failure"), [("no", False), ("'false'", False), ("yes", True), ("not", "not")]
)
def test_a_truth_word_is_not_taken_for_the_reason_of_a_failure(cases_in, written, failure):
    [case] = cases_in(dense("", f"expect: {{failure: {written}}}"))
    assert case.expectations.failure == failure


def test_an_axis_replaces_a_shared_parameter_and_anchors_merge(cases_in):
    cases = cases_in(
        "defaults: {benchmark: Dense, parameters: &shared {Units: 2, data: (8, 3)}}\n"
        "cases: [{matrix: {units: [4]}}, {parameters: {<<: *shared, data: 010x2}}]"
    )
    assert [case.id for case in cases] == ["nn.Dense[data=8x3,units=4]", "nn.Dense[data=10x2,units=2]"]


def test_all_errors_come_at_once_with_line_and_nearest_name(refusal):
    message = refusal(
        "cases:\n"
        "  - {benchmark: Dense, paramters: {}}\n"
        "  - {benchmark: Dense, parameters: {unit: 4, data: [8, 0]}}\n"
        "  - {benchmark: Dence}\n"
        "  - {benchmark: Dense, name: a, name: b}\n"
        "  - {benchmark: Dense, count: 0}\n"
        "  - {benchmark: Dense, matrix: {unitz: [1, 2]}, expect: {shap: 3}}\n"
    )
    for line, words in [
        (2, "Did you mean 'parameters'?"),
        (3, "Did you mean 'units'?"),
        (3, "is not a shape"),
        (4, "Did you mean 'Dense'?"),
        (5, "'name' is given twice"),
        (6, "greater than or equal to 1"),
        (7, "'unitz'. Did you mean 'units'?"),
        (7, "Did you mean 'shape'?"),
    ]:
        assert any(f"suite.yaml, line {line}," in each and words in each for each in message.splitlines())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (dense("data: (8, 3"), "lacks a closing ')'"),
        (dense("", "units: 8"), "cases[0].units: 'units' belongs under `parameters`."),
        (dense("", "unit: 8"), "If you mean 'units', that belongs under `parameters`."),
        (dense("", "tag: a"), "Did you mean 'tags'?"),
        (dense("", "failure: true"), "belongs under `expect`."),
        (dense("", "load: a.py"), "belongs at the top of the file"),
        (dense("tags: a"), "a key of the case itself"),
        ("defaults: {Use Bias: no}\n" + dense(""), "'Use Bias' belongs under `parameters`."),
        ("units: 8\n" + dense(""), "under `parameters`, in a case or in `defaults`"),
        ("benchmark: Dense\n" + dense(""), "belongs in a case or in `defaults`"),
        (dense("units: 3.5"), "whole numbers"),
        (dense("units: [3, 5]"), "one number"),
        (dense("units: 4, Units: 5"), "given twice"),
        (dense("data: {shape: 2x2, lo: 1}"), "Did you mean 'low'?"),
        (dense("data: {file: nowhere.npy}"), "relative to the suite"),
        (dense("units: 4", "matrix: {units: [1]}"), "both an axis and a parameter"),
        (dense("", "matrix: {units: [1]}, exclude: [{units: 2}]"), "has no value 2"),
        (dense("", "matrix: {units: [1]}, exclude: [units > 0]"), "leave none"),
        (dense("", "matrix: {units: []}"), "may not be empty"),
        (dense("", "matrix: {'units, flatten': [[1]]}"), "expected 2 values"),
        (dense("", "metrics: {gflops: 2 * unit}"), "Did you mean 'units'?"),
        (dense("", "env: {'A=B': 1}"), "cannot be set"),
        (dense("", "mode: hybird"), "Did you mean 'hybrid'?"),
        ("defaults: {parameters: {k: 2}}\n" + dense(""), "line 1, defaults.parameters.k"),
        ("format: 2\n" + dense(""), "Upgrade gluonbench"),
        ("cases: [{parameters: {units: 4}}]", "pass --op"),
        ("cases: []", "may not be empty"),
        ("cases:\n\t- {}", "not tabs"),
        ("cases: [!!python/object/apply:os.getcwd []]", "YAML tag"),
        ("cases: &loop [*loop]", "no anchor"),
        (" \n", "is empty"),
    ],
)
def test_refusals(refusal, content, words):
    assert words in refusal(content)


def test_json_names_lines_and_repeated_keys(refusal):
    assert "line 3, cases[0].name: the key" in refusal('{"cases": [\n{"name": "a",\n"name": "b"}]}', "s.json")
    assert "line 1, column 12" in refusal('{"cases": [,]}', "s.json")


def test_limits(refusal):
    axes = ", ".join(f"a{index}: {list(range(10))}" for index in range(12))
    assert "1,000,000,000,000 cases, and the limit is 100,000" in refusal(dense("", f"matrix: {{{axes}}}"))
    for name in ("s.yaml", "s.json"):
        assert "nested more than 32" in refusal("[" * 100_000 + "]" * 100_000, name)
    doubling = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    assert "aliases written out" in refusal(f"a0: &a0 [1]\n{doubling}")
    assert "32 MiB" in refusal(b" " * ((32 << 20) + 1))


def test_an_id_depends_on_the_work_alone(cases_in):
    first = cases_in(dense("units: 4, data: 2x2", "name: a, env: {A: 1, B: 2}"))
    second = cases_in(dense("data: 2x2, flatten: true, units: 4", "tags: x, env: {B: 2, A: 1}"))
    assert first[0].id == second[0].id != cases_in(dense("units: 4, data: 2x2"))[0].id


def test_a_file_is_found_beside_the_suite_and_its_folder_is_no_part_of_the_id(cases_in, tmp_path):
    ids = set()
    for folder in ("here", "there"):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / "x.npy", np.ones((2, 2)))
        [case] = cases_in(dense("data: {file: ./x.npy}"), f"{folder}/suite.yaml", set={"units": 3})
        assert case.work.overrides["data"]["file"] == str((tmp_path / folder / "x.npy").resolve())
        ids.add(case.id)
    assert len(ids) == 1


def test_filters(selected):
    def names(**flags):
        return [case.labels.name for case in selected(SAMPLE, **flags)]

    assert names(preset="smoke") == names(tag=["SMOKE"]) == ["fc-2-4-float32", "fc-2-4-float64"]
    assert names(op=["Dense"], tag=["!smoke"]) == ["fc-8-6-float32"]
    assert names(case=["*scaled"]) == ["scaled", "unscaled"]
    assert names(op=["Scale"]) == ["scaled", "unscaled"]


def test_the_same_work_is_one_case(cases_in, warned, refusal):
    twice = "cases: [{benchmark: Dense, name: a, count: 2}, {benchmark: Dense, name: b%s}]"
    assert [(case.labels.name, case.labels.count) for case in cases_in(twice % "")] == [("a", 3)]
    assert "measured once" in warned[0]
    assert [case.labels.name for case in cases_in(twice % "", case=["b"])] == ["b"]
    assert [(case.labels.name, case.labels.count) for case in cases_in(twice % "", case=["a", "b"])] == [
        ("a", 3)
    ]
    assert "other expectations" in refusal(twice % ", expect: {failure: true}")


def test_overrides_drop_only_what_they_may_make_untrue(selected, warned):
    [wider] = selected(SAMPLE, case=["fc-8-*"], op=["Dense"], set={"units": 9})
    assert not wider.expectations.outputs and not wider.expectations.metrics and warned
    [half] = selected(SAMPLE, case=["fc-8-*"], op=["Dense"], set={"dtype": "float16"})
    assert half.expectations.outputs == (((8, 6), None),) and "gflops" in half.expectations.metrics
    assert "float16" in half.id


@pytest.mark.parametrize(
    "change", [dict(dtype="float64"), dict(set={"units": 5}), dict(sweep={"units": [5]})]
)
def test_a_case_is_found_by_its_id_from_before_an_override(cases_in, change):
    [case] = cases_in(TWO_WIDTHS, case=["nn.Dense[units=64]"], **change)
    assert case.labels.name == "large" and case.labels.replaced


def test_an_id_of_the_result_is_not_taken_for_one_from_before(cases_in):
    [case] = cases_in(TWO_WIDTHS, case=["nn.Dense[units=4]"], sweep={"units": [4, 8]})
    assert case.id == "nn.Dense[units=4]"


TWO_WIDTHS = """
defaults: {benchmark: Dense}
cases:
  - {name: small, parameters: {units: 4}, count: 2}
  - {name: large, parameters: {units: 64}, count: 3, primary: true}
"""


@pytest.mark.parametrize(
    ("flags", "expected", "warns"),
    [
        (dict(case=["small"], set={"units": 16}), [("small units=16", 2, False)], False),
        (dict(case=["nn.Dense[units=16]"], set={"units": 16}), [("small units=16", 5, True)], True),
        (dict(set={"units": 64}), [("large", 5, True)], True),
        (dict(case=["large"], set={"dtype": "float64"}), [("large dtype=float64", 3, True)], False),
        (
            dict(case=["small"], sweep={"units": [4, 8, 8]}),
            [("small units=4", 2, False), ("small units=8", 2, False)],
            False,
        ),
    ],
)
def test_an_overridden_case_stays_itself_and_shows_the_change(cases_in, warned, flags, expected, warns):
    results = [case.blank_result() for case in cases_in(TWO_WIDTHS, **flags)]
    assert [(label, r.count, r.primary) for label, r in zip(labels(results), results)] == expected
    assert any("leaves 1 of 2" in warning for warning in warned) == warns


def test_a_forgotten_equals_sign_is_pointed_out(refusal):
    text = "cases: [{benchmark: Dense, matrix: {batch: [1, 2]}, parameters: {data: [batch, 8]}}]"
    assert "write =batch" in refusal(text)


@pytest.mark.parametrize(("stated", "kept"), [(0.1, 1e-4), (1e-6, 1e-6)])
def test_cases_made_alike_keep_the_stricter_tolerance(cases_in, stated, kept):
    text = TWO_WIDTHS.replace("count: 2", f"tolerance: {{float32: {stated}}}")
    assert [case.expectations.tolerance for case in cases_in(text, set={"units": 4})] == [{"float32": kept}]


@pytest.mark.parametrize("key", ["tags", "preset"])
@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("small, fast", ["small", "fast"]),
        ("small;fast,", ["small", "fast"]),
        ("[small, fast]", ["small", "fast"]),
        ("=('small', 'fast')", ["small", "fast"]),
        ("conv (3, 3), very fast", ["conv (3, 3)", "very fast"]),
    ],
)
def test_a_list_of_words_needs_no_brackets(cases_in, key, written, words):
    [case] = cases_in(
        f"cases:\n- benchmark: Dense\n  {key}: {written}\n", **{key.removesuffix("s"): words[1]}
    )
    assert case.labels.tags == words


def test_load_takes_several_files_and_a_name_with_a_comma(cases_in, tmp_path):
    source = SAMPLE.with_name("scale.py").read_text()
    for name, benchmark in [("a.py", "A"), ("b.py", "B"), ("c, d.py", "C")]:
        (tmp_path / name).write_text(source.replace("class Scale", f"class {benchmark}"))
    assert len(cases_in("load: a.py, b.py\ncases: [{benchmark: A}, {benchmark: B}]")) == 2
    assert len(cases_in("load: c, d.py\ncases: [{benchmark: C}]")) == 1


def test_a_class_of_ones_own_decides_what_its_numbers_may_be(cases_in):
    text = "cases: [{benchmark: Scale, parameters: {factor: [auto, 1.5]}}]"
    [case] = cases_in(text, load=[SAMPLE.with_name("scale.py")])
    assert case.work.changed == {"factor": ("auto", 1.5)}


@pytest.mark.parametrize("threads", [2, 2.0, "=4 / 2"])
def test_a_whole_number_reaches_the_environment_without_a_point(cases_in, threads):
    [case] = cases_in({"cases": [{"benchmark": "Dense", "env": {"OMP_NUM_THREADS": threads}}]})
    assert case.work.env == {"OMP_NUM_THREADS": "2"}
