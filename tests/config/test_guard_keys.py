"""A guard's key that is misspelt, misplaced or wrongly typed never means "off"."""

import pytest

from tekne.config.stray_keys import GUARDS, find_strays
from tekne.runtime.schema import known_keys
from tests.support.command import write
from tests.support.scripted import shell


def append(tekne, text):
    """Returns the number of its last line."""
    path = tekne.home / "config.yaml"
    return write(path, f"{path.read_text()}{text}\n").read_text().count("\n")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("terminal:\nbackend: sandbox", "terminal.backend"),
        ("terminal:\n  bakend: sandbox", "terminal.backend"),
        ("terminal.backend: sandbox", "terminal.backend"),
        ("approval:\n  deny: ['touch *']", "approvals.deny"),
        ("approvals:\n  denylist: ['touch *']", "approvals.deny"),
        ("disabled_toolsets: [terminal]", "agent.disabled_toolsets"),
        ("usage:\n  daily_cost_cap: 5", "usage.daily_cost_cap_usd"),
    ],
)
def test_it_is_refused_with_its_line(tekne, model, text, meant):
    line = append(tekne, text)
    model.script(shell("touch made"))
    told = tekne.ask("Go.", code=1).stderr
    assert f"line {line}" in told and meant in told and not (tekne.work / "made").exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"approvals": {"deny": "kubectl *, touch *"}},
        {"approvals": {"deny": '["touch *"]'}},
        {"agent": {"disabled_toolsets": '["terminal"]'}},
        {"agent": {"disabled_toolsets": "web，terminal"}},
    ],
)
def test_a_list_that_is_written_as_text_is_read_as_meant(tekne, use, settings):
    tekne.configure(**settings)
    assert use(shell("touch made"))[0].startswith("Error") and not (tekne.work / "made").exists()


def test_a_misspelt_variable_is_refused_too(tekne):
    write(tekne.home / ".env", "A=1\nTERMINAL_EVN=docker\nTERMINAL_BACKEND=docker\n")
    assert "looks like TERMINAL_ENV" in tekne.ask("Go.", code=1).stderr


def test_a_misspelt_list_for_guests_stops_the_gateway(tekne):
    line = append(tekne, "gateway:\n  guest_toolset: []")
    write(tekne.home / ".env", "TELEGRAM_BOT_TOKEN=1:x\n")
    assert f"line {line}" in tekne.run("doctor", code=1).stdout


def test_the_key_can_be_put_right_with_the_command(tekne):
    append(tekne, "backend: sandbox")
    tekne.run("config", "unset", "backend")
    tekne.ask("Go.")


def test_every_guard_is_a_real_key_and_no_real_key_is_taken_for_a_stray():
    written = {}
    for key in known_keys():
        *sections, name = key.split(".")
        holder = written
        for section in sections:
            holder = holder.setdefault(section, {})
        holder.setdefault(name, {})
    assert find_strays(written) == []
    assert [guard for guard in GUARDS if not any(f"{guard}.".startswith(f"{key}.") for key in known_keys())] == []
