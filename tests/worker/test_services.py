"""How a request finds the method that answers it."""

import pytest

from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.base_service import method_name
from gluonbench.worker.rpc.service import Service
from gluonbench.worker.rpc.whole_model_service import WholeModelService


@pytest.mark.parametrize("request_type", protocol.Request.__subclasses__())
def test_mxnet_answers_every_request(request_type):
    assert callable(getattr(Service, method_name(request_type)))


def test_another_runtime_refuses_what_takes_mxnet():
    service = WholeModelService(runtime=None, threads=1)
    assert service.answer(protocol.Verify({})).status == "unsupported"
    assert service.answer(protocol.MeasureFloor()) is None
