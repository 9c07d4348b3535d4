"""What makes two measurements of one id other work."""

import pytest

from gluonbench.cases import digests
from gluonbench.cases.plan import make_plan
from gluonbench.common.description import Description
from gluonbench.options.arguments import Arguments
from gluonbench.results.documents import UNRECORDED, Document
from gluonbench.results.files import compatibility


def header(*descriptions, command="run", **flags):
    flags = {"op": descriptions[0].name, **flags}
    plan = make_plan(Arguments.of(command, flags), lambda source: list(descriptions), print)
    return Document(**digests.header_of(plan))


def refusals(before, after):
    return compatibility.objections("resume", before, after).refusals


@pytest.mark.parametrize("edited", ["Old", "New"])
def test_an_edit_to_either_sides_class_is_seen(tmp_path, edited):
    classes = [Description(name, {}, str(tmp_path / name)) for name in ("Old", "New")]
    for each in classes:
        (tmp_path / each.name).write_text("size = 1")
    flags = dict(command="check", candidate_op="New")
    before = header(*classes, **flags)
    assert refusals(before, header(*classes, **flags)) == []
    (tmp_path / edited).write_text("size = 22")
    assert refusals(before, header(*classes, **flags)) == [f"{edited} has changed"]


def test_a_class_without_a_file_is_never_taken_for_unchanged():
    found = header(Description("Cell", {}, "<this process> 1"))
    assert "in no file" in refusals(found, found)[0]


def test_a_hidden_variable_is_followed_but_a_secret_is_not():
    def with_values(path, token):
        variables = {"LD_LIBRARY_PATH": path, "API_TOKEN": token}
        return header(Description("Net", {}), command="check", candidate_env=variables)

    before = with_values("/blas-a", "hush")
    assert refusals(before, with_values("/blas-b", "hush")) == ["the candidate's LD_LIBRARY_PATH has changed"]
    assert refusals(before, with_values("/blas-a", "other")) == []
    assert "blas" not in str(vars(before))


@pytest.mark.parametrize("is_default", [False, True])
@pytest.mark.parametrize("key", ["params_file", "data"])
def test_an_edit_to_a_file_that_a_parameter_names_is_seen(tmp_path, key, is_default):
    file = tmp_path / "values.npy"
    named = {key: str(file) if key == "params_file" else {"file": str(file)}}
    net, given = (Description("Net", named), {}) if is_default else (Description("Net", {key: None}), named)
    file.write_text("1")
    before = header(net, set=given)
    file.write_text("22")
    assert refusals(before, header(net, set=given)) == ["the file values.npy has changed"]


def test_a_file_counts_by_its_contents_and_not_by_its_folder(tmp_path):
    headers = []
    for folder in (tmp_path / "here", tmp_path / "there"):
        folder.mkdir()
        (folder / "x.npy").write_text("1")
        headers.append(header(Description("Net", {"data": {"file": str(folder / "x.npy")}})))
    assert refusals(*headers) == []


def test_work_without_a_digest_is_known_by_its_sources(tmp_path):
    net = Description("Net", {}, str(tmp_path / "net.py"))
    (tmp_path / "net.py").write_text("1")
    before = header(net)
    before.work["Net"] = UNRECORDED
    assert refusals(before, header(net)) == []
    (tmp_path / "net.py").write_text("22")
    assert refusals(before, header(net)) == ["Net has changed"]


def test_a_changed_default_is_other_work_under_the_same_id():
    before, after = (header(Description("Net", {"units": units})) for units in (4, 8))
    assert refusals(before, after) == ["Net has changed"]
