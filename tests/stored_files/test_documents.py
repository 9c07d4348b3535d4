"""What run, check and model return has an attribute for every key that the files of 1.0.0 have."""

import pytest

import gluonbench

KINDS = ["run", "check", "model"]
PARTS = ["result", "phase", "verification", "comparison", "compared phase", "compared values"]


@pytest.fixture(scope="module")
def returned(samples):
    class Double(gluonbench.Benchmark):  # local, so that it is measured without starting a process
        default_parameters = {"data": (2, 8)}

        def build(self):
            self.data = self.tensor("data")

        def forward(self):
            return self.data * 2

        def reference(self, arrays):
            return arrays["data"] * 2

    run = gluonbench.run(Double, warmup=1, runs=3, verify=True)
    check = gluonbench.check(
        Double, Double, warmup=1, runs=3, max_pairs=5, threshold=10_000, situation="plain"
    )
    model = gluonbench.model(
        samples / "1.0.0" / "tiny-symbol.json", {"data": (2, 8)}, warmup=1, runs=3, processes=1
    )
    result, comparison = run.results[0], check.comparisons[0]
    return {
        "run": run,
        "check": check,
        "model": model,
        "result": result,
        "phase": result.phases["forward"],
        "verification": result.verification,
        "comparison": comparison,
        "compared phase": comparison.phases["forward"],
        "compared values": comparison.values,
    }


@pytest.mark.parametrize("name", [*KINDS, *PARTS])
def test_every_attribute_is_still_there(returned, record, name):
    assert [each for each in record("attributes")[name] if not hasattr(returned[name], each)] == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_document_that_passed_says_so(returned, kind):
    document = returned[kind]
    document.assert_passed()
    assert (document.format, document.kind, document.complete, document.exit_status) == (1, kind, True, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_rows_keep_their_columns(returned, record, kind):
    assert set(record("attributes")[f"{kind} row"]) - set(returned[kind].to_rows()[0]) == set()


def test_a_check_tells_whether_a_comparison_fails(returned):
    assert not returned["check"].fails(returned["comparison"])
