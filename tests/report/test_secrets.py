import json
import shlex

import pytest

import gluonbench
from gluonbench import reports
from gluonbench.common import secrets
from gluonbench.results.comparison import Comparison
from gluonbench.results.documents import Check


def test_no_format_holds_a_secret(tmp_path, monkeypatch):
    for name in ("DEPLOY_TARGET", "MXNET_API_TOKEN", "MXNET_DB_PASS", "OMP_NOTE"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("MXNET_WEBHOOK", "https://hooks.invalid/services/hunter2")
    monkeypatch.setenv("MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN", "15")
    suite = tmp_path / "suite.json"
    case = {"benchmark": "nd.relu", "parameters": {"data": [4, 4]}, "env": {"LICENCE": "hunter2"}}
    suite.write_text(json.dumps({"format": 1, "cases": [case]}))
    run = gluonbench.run(suite=suite, runs=2)
    variables = run.environment["variables"]
    assert (variables["MXNET_WEBHOOK"], variables["MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN"]) == (
        "<hidden>",
        "15",
    )
    assert run.results[0].env == {"LICENCE": "<hidden>"}
    assert [name for name in reports.FORMATS if "hunter2" in reports.render(run, name)] == []


@pytest.mark.parametrize(
    ("name", "value", "is_shown"),
    [
        ("MXNET_ENGINE_TYPE", "NaiveEngine", True),
        ("KMP_AFFINITY", "granularity=fine,compact", True),
        ("MALLOC_TOP_PAD_", "268435456", True),
        ("OMP_NUM_THREADS", "4,2", True),
        ("MXNET_PIN_MEMORY", "true", True),
        ("FAST", "1", True),
        ("MXNET_DB_PASS", "4711", False),
        ("MXNET_PIN", "123", False),
        ("MXNET_HOME", "/data/me", False),
        ("MXNET_SERVER", "10.1.2.3", False),
        ("ACCOUNT", "12345678", False),
    ],
)
def test_a_value_is_shown_only_if_it_is_known_to_be_harmless(name, value, is_shown):
    assert secrets.masked({name: value}) == {name: value if is_shown else "<hidden>"}


def test_the_variables_of_an_older_file_are_hidden_when_it_is_rendered():
    variables = {
        "MXNET_HOOK": "it's hunter2",
        "MXNET_URL": "https://hooks.invalid/hunter2",
        "OMP_NUM_THREADS": "2",
    }
    words = ["gluonbench", "check", "--candidate-env", *map("=".join, variables.items()), "--set", "Mode=a b"]
    case = Comparison("a", "a", verdict="broke", env=dict(variables), command=shlex.join(words))
    check = Check(
        environment={"variables": variables}, settings={"candidate": {"env": variables}}, comparisons=[case]
    )
    assert [name for name in reports.FORMATS if "hunter2" in reports.render(check, name)] == []
    [saved] = json.loads(reports.render(check, "json"))["comparisons"]
    assert shlex.split(saved["command"])[3:] == ["MXNET_HOOK=<hidden>", "MXNET_URL=<hidden>", *words[-3:]]
    assert check.environment["variables"]["MXNET_HOOK"] == "it's hunter2"


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("/home/ann", "~"),
        ("A=/home/ann/a.so:/home/ann/b.so, at /home/ann.", "A=~/a.so:~/b.so, at ~."),
        ("mxnet @ file:///home/ann/m.whl", "mxnet @ file://~/m.whl"),
        ("/home/anna/a /mnt/home/ann/a /home/ann.old/a", "/home/anna/a /mnt/home/ann/a /home/ann.old/a"),
    ],
)
def test_the_home_folder_is_written_as_a_tilde(text, written, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    assert secrets.without_home(text) == written
    assert secrets.without_home(secrets.with_home(written)) == written
    assert "~/" not in secrets.with_home(written)


def test_no_output_names_the_home_folder_and_its_commands_still_run(cli, tmp_path):
    home = tmp_path / "ann_smith"
    home.mkdir()
    (home / "mine.py").write_text(
        "import os\nimport gluonbench\n\nclass Mine(gluonbench.Benchmark):\n"
        "    default_parameters = {'data': (2, 2), 'run_backward': False}\n"
        "    def build(self):\n        self.data = self.tensor('data')\n"
        "    def forward(self):\n"
        "        assert 'BREAK' not in os.environ, __file__\n        return self.data + 1\n"
    )
    outputs = [f"out{ending}" for ending in reports.EXTENSIONS]
    words = ["check", "--load", home / "mine.py", "--op", "Mine", "--candidate-env", "BREAK=1"]
    words += [f"MXNET_HOME={home}", "--reproducer", "reports", "--output", *outputs]
    done, again = (cli(*words, *more, env={"HOME": str(home)}) for more in ([], ["--resume"]))
    texts = [path.read_text() for path in [*tmp_path.glob("out.*"), *tmp_path.glob("reports/*")]]
    assert (done.returncode, again.returncode, len(texts)) == (1, 1, len(outputs) + 1)
    assert not any("smith" in text for text in [done.stdout, *texts])
    command = json.loads((tmp_path / "out.json").read_text())["comparisons"][0]["command"]
    assert "~/mine.py" in command
    assert "BROKE" in cli(*shlex.split(command)[1:], env={"HOME": str(home)}).stdout


@pytest.mark.parametrize(
    "url", ["https://me:p@ss@wheels.invalid/m.whl", "https://wheels.invalid/m.whl?sig=abc"]
)
def test_a_requirements_url_loses_its_credentials(url):
    assert secrets.without_credentials(f"mxnet @ {url}") == "mxnet @ https://wheels.invalid/m.whl"
