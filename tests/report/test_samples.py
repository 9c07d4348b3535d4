"""Files of format 1 must open for good. Never regenerate the samples; add new ones beside them."""

import json
from pathlib import Path

import pytest

from gluonbench import reports
from gluonbench.results.documents import Check, Run
from gluonbench.results.model import Model

SAMPLES = Path(__file__).with_name("samples")
KINDS = ["run", "check", "model"]


def lost(saved, loaded, place=""):
    if isinstance(saved, dict):
        return [
            missing
            for key, value in saved.items()
            for missing in (
                lost(value, loaded[key], f"{place}.{key}") if key in loaded else [f"{place}.{key}"]
            )
        ]
    if isinstance(saved, list) and len(saved) == len(loaded):
        return [missing for pair in zip(saved, loaded) for missing in lost(*pair, f"{place}[]")]
    return [] if saved == loaded else [place]


@pytest.mark.parametrize(
    "name", [*KINDS, "run-of-suite", "check-of-suite", "check-explained", "history", "capacity"]
)
def test_a_sample_opens_whole(sample, name):
    saved = json.loads((SAMPLES / f"{name}.json").read_text())
    assert (saved["format"], saved["kind"]) == (1, name.partition("-")[0])
    assert lost(saved, json.loads(reports.render(sample(name), "json"))) == []


@pytest.mark.parametrize("format_name", reports.FORMATS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_renders_in_every_format(sample, kind, format_name):
    expected = {"run": "nn.Dense", "check": "nn.MaxPool2D", "model": "resnetv10_conv0_fwd"}[kind]
    assert expected in reports.render(sample(kind), format_name)


@pytest.mark.parametrize("format_name", reports.FORMATS)
def test_every_format_can_be_written_out_whatever_the_text(hostile_document, format_name):
    text = reports.render(hostile_document, format_name)
    assert ("=1+1" if format_name == "svg" else "hacked") in text  # a chart shortens its labels
    assert all(character.isprintable() or character == "\n" for character in text)


@pytest.mark.parametrize("format_name", reports.FORMATS)
@pytest.mark.parametrize("kind", [Run, Check, Model])
def test_a_document_without_cases_is_never_called_passed(kind, format_name):
    text = reports.render(kind(), format_name)
    assert text.strip()
    assert "Passed" not in text
