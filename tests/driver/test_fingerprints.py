import pytest

from gluonbench.plan import digests
from gluonbench.plan.case import Case
from gluonbench.plan.selection import Selection
from gluonbench.plan.sides import SideChoice
from gluonbench.suites.lookup import sources
from gluonbench.suites.lookup.names import Description


def of_classes(*files):
    return digests.of(Selection(), [Case.of(Description("Cell", {}, str(file)), {}) for file in files])


@pytest.mark.parametrize("edited", [0, 1])
def test_an_edit_to_either_of_two_classes_of_one_name_is_seen(tmp_path, edited):
    files = [tmp_path / "old.py", tmp_path / "new.py"]
    for file in files:
        file.write_text("size = 1")
    before = of_classes(*files)
    assert digests.changes(before, of_classes(*files)) == []
    files[edited].write_text("size = 22")
    assert digests.changes(before, of_classes(*files)) == ["Cell has changed"]


def test_a_class_without_a_file_is_never_taken_for_unchanged():
    class Benchmark: ...

    class Cell(Benchmark): ...

    found = of_classes(sources.source_of(Cell))
    assert digests.changes({}, found) == []
    assert "in no file" in digests.changes(found, found)[0]


def test_a_hidden_variable_is_followed_but_a_secret_is_not():
    def with_value(value):
        side = SideChoice("candidate", env={"LD_LIBRARY_PATH": value, "API_TOKEN": value})
        return digests.of(Selection(), [], [side])

    before, after = with_value("/blas-a"), with_value("/blas-b")
    assert digests.changes(before, after) == ["the candidate's LD_LIBRARY_PATH has changed"]
    assert "blas" not in str(before) and len(before) == 1


@pytest.mark.parametrize("key", ["params_file", "data"])
def test_an_edit_to_a_file_that_a_parameter_names_is_seen(tmp_path, key):
    file = tmp_path / "values.npy"
    case = Case(
        Description("Net", {}), {key: str(file) if key == "params_file" else {"file": str(file)}}, "Net"
    )
    file.write_text("1")
    before = digests.of(Selection(), [case])
    file.write_text("22")
    assert digests.changes(before, digests.of(Selection(), [case])) == ["the file values.npy has changed"]
