import pytest

from support.onnx_models import save
from uavsim.autopilot.policy import Policy


@pytest.fixture
def load(tmp_path):
    return lambda model, metadata=None: Policy.load(save(model, tmp_path / "model.onnx"), metadata)
