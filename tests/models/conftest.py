from contextlib import closing

import pytest

from tests.support.vendor import API_MODES, Vendor


@pytest.fixture
def vendor():
    with closing(Vendor()) as vendor:
        yield vendor


@pytest.fixture
def fresh(fresh):
    """These tests count a vendor's calls, so no review may add to them."""
    fresh.configure(learning={"review": False})
    return fresh


@pytest.fixture
def speaking(fresh, vendor):
    """The command, set up to reach the mock vendor in this wire format."""

    def speaking(wire, **settings):
        model = {"provider": "custom", "default": "m", "base_url": vendor.url, "api_mode": API_MODES[wire]}
        fresh.configure(model=model | settings, agent={"api_retry_seconds": 0}, skills={"creation_nudge_interval": 0})
        return fresh

    return speaking
