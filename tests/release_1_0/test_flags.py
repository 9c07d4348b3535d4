"""Every flag of 1.0.0 still takes what it took. The record is never regenerated. Needs no MXNet."""

import re

import pytest

COMMANDS = ["run", "list", "check", "compare", "model", "report", "doctor"]
# Valid values, for the flags that do not take a number.
VALUES = {
    "--op": ["Dense", "relu"],
    "--case": ["a*", "b*"],
    "--tag": ["small", "!stress"],
    "--set": ["data=2x8", "use_bias=false"],
    "--sweep": ["units=[2,3]", "flatten=[true,false]"],
    "--env": ["MXNET_MKLDNN_ENABLED=0", "MXNET_USE_FUSION=0"],
    "--input": ["data0=1,8", "data1=1,8"],
    "--tolerance": ["float32=1e-2", "float64=1e-6"],
    "--suite": ["smoke"],
    "--preset": ["smoke"],
    "--dtype": ["float64"],
    "--shard": ["1/2"],
    "--ctx": ["cpu"],
    "--python": ["current"],
    "--baseline": ["current"],
    "--candidate": ["current"],
    "--baseline-op": ["Dense"],
    "--candidate-op": ["Dense"],
    "--threshold": ["10%"],
    "--cut": ["relu0"],
    "--save-suite": ["layers.yaml"],
}
REFUSED = "no_such_thing"
# A value that the command refuses once it has parsed the whole line, so that nothing is measured.
BAD_OUTPUT = ["--output", "a.json", f"b.{REFUSED}"]
ENDINGS = {"list": ["--load", f"{REFUSED}.py"], "doctor": ["--ctx", REFUSED]}
FILES = {
    "compare": ["spec-by-flag.json", "spec-by-suite.json"],
    "model": ["tiny-symbol.json"],
    "report": ["run-shard-1.json", "run-shard-2.json"],
}


def taken_by(flag, help_text):
    """`switch`, `one`, `many`, a list of choices, or None where the help does not define the flag."""
    other_spellings = r"(?:-[\w-]+(?: \S+)*?, )*"
    found = re.search(
        rf"^\s*{other_spellings}{flag}(?![\w-])(?:, -[\w-]+)*((?:[ =]\S+)*)", help_text, re.MULTILINE
    )
    if not found:
        return None
    if choices := re.fullmatch(r"[ =]\{(.*)\}", found[1]):
        return re.split(r", ?", choices[1])
    return "many" if "..." in found[1] else "one" if found[1] else "switch"


def covers(now, then):
    if isinstance(then, list):
        return isinstance(now, list) and set(then) <= set(now)
    return now == then or (then, now) == ("one", "many")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_every_flag(command, record, name):
    done = command(name, "--help")
    assert done.returncode == 0, done.stderr
    then = record("flags")[name]
    now = {flag: taken_by(flag, done.stdout) for flag in then}
    assert {flag: now[flag] for flag in then if not covers(now[flag], then[flag])} == {}


@pytest.mark.parametrize("name", COMMANDS)
def test_all_flags_are_accepted_together(command, record, samples, tmp_path, name):
    (tmp_path / "accepted.yaml").write_text("[]")
    (tmp_path / "own.py").touch()
    (tmp_path / "tiny-0000.params").touch()
    values = {
        **VALUES,
        "--accept": [tmp_path / "accepted.yaml"],
        "--params": [tmp_path / "tiny-0000.params"],
        "--load": [tmp_path / "own.py", tmp_path / "own.py"],
    }
    ending = ENDINGS.get(name, BAD_OUTPUT)
    words = ["Dense", "relu"] if name == "list" else [samples / file for file in FILES.get(name, [])]
    for flag, takes in record("flags")[name].items():
        if flag in ("-h", "--help", "--version", ending[0]):
            continue
        if isinstance(takes, list):
            words += [word for choice in takes for word in (flag, choice)]
        elif takes == "switch":
            words.append(flag)
        else:
            shared = re.sub("baseline-|candidate-", "", flag)
            words += [flag, *values.get(flag, values.get(shared, ["5"]))]
    done = command(name, *words, *ending)
    assert done.returncode != 0
    assert REFUSED in done.stderr, done.stderr


def test_run_is_the_default_command(command):
    done = command("--op", "Dense", "--runs", 5, *BAD_OUTPUT)
    assert done.returncode == 2
    assert REFUSED in done.stderr, done.stderr


def test_version_is_printed(command):
    done = command("--version")
    assert done.returncode == 0
    assert re.search(r"\d+\.\d+\.\d+", done.stdout)
