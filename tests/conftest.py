from contextlib import closing

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.command import Tekne  # noqa: E402
from tests.support.scripted import ScriptedModel  # noqa: E402


@pytest.fixture
def model():
    with closing(ScriptedModel()) as model:
        yield model


@pytest.fixture
def fresh(tmp_path):
    """The command with an empty home."""
    with closing(Tekne(tmp_path.resolve())) as tekne:
        yield tekne


@pytest.fixture
def tekne(fresh, model):
    """The command, set up to use the scripted model, with no skills and no reviews in the background."""
    fresh.configure(
        model={"provider": "custom", "default": "scripted", "base_url": model.url, "context_length": 128000}
    )
    fresh.configure(agent={"api_retry_seconds": 0}, skills={"starter": False}, learning={"review": False})
    return fresh


@pytest.fixture
def use(tekne, model):
    """Have the model make these calls, one to a step, and return the results that it was sent."""

    def use(*calls, flags=()):
        model.script(*calls, "Done.")
        tekne.ask("Go.", *flags)
        return model.requests[-1].results

    return use
