import pytest
import yaml

from tests.support.command import write
from tests.support.terminal import Terminal


def saved(tekne):
    return yaml.safe_load((tekne.home / "config.yaml").read_bytes())["model"]


def test_flags_do_it_all_and_the_key_stays_out_of_config(fresh, model):
    model.key = "sk-secret-key"
    fresh.run("setup", "--base-url", model.url, "--model", "scripted", "--api-key", model.key)
    assert model.key not in (fresh.home / "config.yaml").read_text()
    assert (fresh.home / ".env").stat().st_mode & 0o077 == 0
    assert fresh.ask("Hello").stdout == "Done.\n"


def test_the_first_chat_finds_a_running_server_and_lists_its_models(fresh, model):
    fresh.env["LM_BASE_URL"] = model.url
    model.models = ["small", "nomic-embed-text", "large"]
    terminal = Terminal(fresh)
    terminal.answer("1. LM Studio, running with", "")
    terminal.answer("2. large", "2")
    terminal.enter("Hello")
    terminal.wait_for("Done.")
    assert saved(fresh) == {"provider": "lmstudio", "default": "large"}


def test_a_key_in_the_environment_is_found(fresh, model):
    model.key = "sk-or-key"
    fresh.env |= {"OPENROUTER_API_KEY": model.key, "OPENROUTER_BASE_URL": model.url}
    fresh.run("setup")
    assert saved(fresh) == {"provider": "openrouter", "default": "scripted"}
    assert fresh.ask("Hello").stdout == "Done.\n"


def test_an_address_is_typed_and_a_key_is_pasted_unseen(fresh, model):
    model.key = "sk-pasted-key"
    terminal = Terminal(fresh, "setup", "--provider", "custom")
    terminal.answer("URL", model.url)
    terminal.answer("API key", model.key)
    terminal.answer("1. scripted", "")
    assert terminal.exit_code() == 0
    assert model.key not in terminal.text
    assert fresh.ask("Hello").stdout == "Done.\n"


def test_with_nothing_at_hand_the_embedded_model_is_offered_first(fresh):
    Terminal(fresh, "setup").wait_for("1. The embedded model")
    assert "--yes to download" in fresh.run("setup", code=1).stderr


def test_three_variables_are_a_whole_configuration(fresh, model):
    model.key = "sk-key"
    write(
        fresh.home / ".env", f'\ufeffOPENAI_BASE_URL={model.url}\r\n\r\nexport OPENAI_API_KEY="sk-key"\r\nMODEL_NAME=m'
    )
    fresh.ask("Hello")
    assert model.requests[0]["model"] == "m"


@pytest.mark.parametrize(
    ("in_dotenv", "flags", "chosen"), [(True, ["-m", "flag"], "flag"), (True, [], "dotenv"), (False, [], "scripted")]
)
def test_flags_come_first_then_dotenv_then_config(tekne, model, in_dotenv, flags, chosen):
    tekne.env["MODEL_NAME"] = "another-programs"
    if in_dotenv:
        write(tekne.home / ".env", f"OPENAI_BASE_URL={model.url}\nOPENAI_API_KEY=k\nMODEL_NAME=dotenv\n")
    tekne.ask("Hello", *flags)
    assert model.requests[0]["model"] == chosen


def test_doctor_says_where_each_setting_came_from_and_how_to_mend_it(tekne, model):
    write(tekne.home / ".env", "MODEL_NAME=other\n")
    tekne.configure(agnet={"max_turns": 3})
    report = tekne.run("doctor").stdout
    assert "other, from MODEL_NAME in .env" in report
    assert f"{model.url}, from config.yaml" in report
    assert "agnet" in report

    model.key = "needed"
    (failed,) = [check for check in tekne.json("doctor", code=1) if check["status"] == "failed"]
    assert "tekne setup" in failed["fix"]


def test_the_log_records_how_each_turn_ended(tekne):
    tekne.ask("Hello")
    assert "completed" in tekne.run("logs").stdout
