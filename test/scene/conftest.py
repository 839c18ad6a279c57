import pytest


@pytest.fixture(scope="session")
def scans(data):
    if not (data / "splats").is_dir():
        pytest.skip("the test data have no splats")
    return data / "splats"
