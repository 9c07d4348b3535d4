import json

import pytest

from gluonbench.api import arguments
from gluonbench.common.errors import UsageError
from gluonbench.plan.selection import Selection, select
from gluonbench.suites.lookup.library import Library


@pytest.fixture(scope="session")
def suite_library():
    with arguments.make_target("current", "cpu", None) as target:
        yield Library(target.describe)


@pytest.fixture
def warned():
    return []


@pytest.fixture
def selected(suite_library, warned):
    def cases(suite, ctx="cpu", **flags):
        return select(Selection(suite=suite, **flags), suite_library, ctx, warned.append)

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
