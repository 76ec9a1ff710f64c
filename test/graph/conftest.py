import pytest


@pytest.fixture
def is_long(request):
    """Under `make acceptance`, which runs the tests marked `seeded` in their long forms."""
    return request.config.getoption("seeds") > 1
