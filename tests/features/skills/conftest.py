from contextlib import closing

import pytest

from tests.support.hub import Hub


@pytest.fixture
def hub(tekne):
    """Every source of skills, as a mock that the command is set up to use."""
    with closing(Hub()) as hub:
        tekne.configure(skills={"hub": hub.settings})
        yield hub
