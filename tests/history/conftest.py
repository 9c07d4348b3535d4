"""Made-up nights, as result files."""

import datetime

import numpy as np
import pytest

from gluonbench import reports
from gluonbench.commands.history import read_nights
from gluonbench.judge.history.analysis import history_of
from gluonbench.options.settings import Settings
from gluonbench.results.documents import Run
from gluonbench.results.result import Phase, Result

WHERE = {"ctx": "cpu", "processor": "Z80", "threads": 1, "host": "a", "numpy": "1.23"}


@pytest.fixture
def noisy():
    def times(cases=8, count=24, seed=0):
        random = np.random.RandomState(seed)
        return np.exp(random.normal(0, 0.02, (cases, count)) + random.normal(0, 0.04, count)) / 1000

    return times


def run_of(night, values):
    results = [
        Result(f"c{row}", "nn.Dense", {"units": row}, changed=["units"], phases={"forward": Phase(value)})
        for row, value in enumerate(values)
        if np.isfinite(value)
    ]
    created = datetime.datetime(2026, 1, 1) + datetime.timedelta(days=night)
    return Run(created=created.isoformat(), label=f"v{night}", environment=dict(WHERE), results=results)


@pytest.fixture
def history(tmp_path):
    def of(times, edit=lambda night, run: [run], accepted=(), **settings):
        for earlier in tmp_path.glob("*-?.json"):
            earlier.unlink()
        for night, values in enumerate(times.T):
            for part, document in enumerate(edit(night, run_of(night, values))):
                # Named against the order in which they were made.
                (tmp_path / f"{999 - night}-{part}.json").write_text(reports.render(document, "json"))
        return history_of(read_nights([tmp_path]), Settings(**settings), accepted)

    return of
