"""The folder of --reproducer is meant to be sent to strangers, and may hold the user's own files."""

import numpy as np
import pytest

import gluonbench
from gluonbench.worker.runtimes.compat import mx

WEIGHTS, SAMPLES = np.random.RandomState(7).rand(2, 4, 6).astype("float32")


def holds(folder, array):
    number = array[0, 0]
    forms = [array.tobytes()[:16], f"{number:.9f}"[:8].encode()]
    return any(form in path.read_bytes() for path in folder.iterdir() for form in forms)


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_models_weights_and_samples_are_copied_only_when_asked(is_asked, tmp_path):
    weight = mx.sym.var("fc_weight", init=mx.init.Constant(mx.nd.array(WEIGHTS)))
    mx.sym.FullyConnected(mx.sym.var("data"), weight, num_hidden=4, no_bias=True).save(
        f"{tmp_path}/n-symbol.json"
    )
    for name, sign in (("n-0000", 1), ("other", -1)):
        mx.nd.save(f"{tmp_path}/{name}.params", {"arg:fc_weight": mx.nd.array(sign * WEIGHTS)})
    folder = tmp_path / "reports"
    gluonbench.check(
        memory=False,
        model=tmp_path / "n-symbol.json",
        input={"data": SAMPLES},
        candidate_params=tmp_path / "other.params",
        runs=4,
        max_pairs=5,
        threshold=5000,
        reproducer=folder,
        reproducer_data=is_asked,
    )
    assert len(list(folder.glob("*.py"))) == 1
    assert (holds(folder, WEIGHTS), holds(folder, SAMPLES)) == (is_asked, is_asked)


@pytest.mark.parametrize("is_asked", [False, True])
@pytest.mark.parametrize("is_file", [False, True])
def test_an_operators_input_is_copied_only_when_asked(is_file, is_asked, tmp_path, capsys):
    np.save(tmp_path / "x.npy", SAMPLES)
    data, folder = {"file": str(tmp_path / "x.npy")} if is_file else SAMPLES, tmp_path / "scripts"
    gluonbench.run("nd.relu", set={"data": data}, runs=2, reproducer=folder, reproducer_data=is_asked)
    assert len(list(folder.glob("*.py"))) == 1 and holds(folder, SAMPLES) == is_asked
    assert ("--reproducer-data" in capsys.readouterr().err) != is_asked


def test_an_edited_script_or_report_is_never_replaced(tmp_path):
    def written():
        flags = dict(op="nd.clip", set={"data": (4, 4)}, candidate_set={"a_max": 0.1}, times=False)
        gluonbench.check(**flags, memory=False, situation="plain", reproducer=tmp_path)
        return sorted(tmp_path.iterdir())

    edited = written()
    for path in edited:
        path.write_text("mine")
    assert len(edited) == 2 and len(written()) == 4
    assert [path.read_text() for path in edited] == ["mine", "mine"]
