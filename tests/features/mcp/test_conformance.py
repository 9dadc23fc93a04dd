"""A scenario of each kind. `python -m benchmarks.mcp_conformance` runs them all."""

import pytest

from tests.support.conformance import run_scenario


@pytest.mark.external
@pytest.mark.parametrize(
    "scenario", ["sse-retry", "elicitation-sep1034-client-defaults", "auth/scope-step-up", "auth/pre-registration"]
)
def test_the_official_suite_passes(scenario):
    assert run_scenario(scenario) == ("passed", "")
