import functools
import json

import pytest

from gluonbench.cases.plan import make_plan
from gluonbench.common.errors import UsageError
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.options.arguments import Arguments


@pytest.fixture(scope="session")
def describe():
    with Target(interpreters.current()) as target:
        yield functools.cache(target.describe)


@pytest.fixture
def warned():
    return []


@pytest.fixture
def selected(describe, warned):
    def cases(suite, **flags):
        return make_plan(Arguments.of("run", {"suite": suite, **flags}), describe, warned.append).cases

    return cases


@pytest.fixture
def cases_in(tmp_path, selected):
    """The cases of a file with this content: text, bytes, or data to write as JSON."""

    def cases(content, name=None, **flags):
        is_data = isinstance(content, dict)
        path = tmp_path / (name or ("suite.json" if is_data else "suite.yaml"))
        content = json.dumps(content, indent=1) if is_data else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return selected(path, **flags)

    return cases


@pytest.fixture
def refusal(cases_in):
    def message(*given, **flags):
        with pytest.raises(UsageError) as caught:
            cases_in(*given, **flags)
        return str(caught.value)

    return message
