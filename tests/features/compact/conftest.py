import pytest


@pytest.fixture
def small(tekne):
    """The command in compact mode. The model is scripted, so these tests prove mechanics only."""
    tekne.configure(model={"compact": "on"})
    return tekne
