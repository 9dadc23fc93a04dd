"""Setting up, starting and watching a gateway."""

import configparser
import json
import os
import plistlib
import shlex
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack, closing
from xml.etree import ElementTree

import pytest

from tekne.config.home import Home
from tekne.gateway.system_service import service_for
from tests.support.chat_apps import whatsapp
from tests.support.chat_apps.discord import Discord
from tests.support.chat_apps.feishu import Feishu
from tests.support.chat_apps.slack import Slack
from tests.support.command import eventually, write
from tests.support.gateway import Gateway
from tests.support.terminal import Terminal


def test_it_starts_in_the_background_and_notices_polls_that_never_return(tekne, telegram, plan):
    gateway = Gateway(tekne, telegram)
    tekne.configure(gateway={"silence_timeout": 3})
    assert "telegram  connected, last contact" in tekne.run("gateway", "start").stdout
    assert "already running" in tekne.run("gateway", "run", code=1).stderr

    telegram.is_hanging = True
    eventually(lambda: "Nothing was heard" in gateway.platform("telegram")["error"])
    written = telegram.write(1, word := plan())
    [status] = tekne.json("gateway", "status", code=1)["platforms"]
    assert status["state"] == "failing" and status["last_contact"]
    telegram.is_hanging = False
    telegram.reply(written, f"re {word}")

    tekne.run("gateway", "stop")
    assert "stopped" in tekne.run("gateway", "status", code=1).stdout
    eventually(lambda: not tekne.processes())


def test_platforms_that_fail_say_why_and_take_no_other_down(tekne, telegram, plan):
    wrong = ("SLACK_APP_TOKEN", "DISCORD_BOT_TOKEN", "WHATSAPP_CLOUD_ACCESS_TOKEN", "FEISHU_APP_SECRET")
    with ExitStack() as stack:
        apps = [stack.enter_context(closing(kind())) for kind in (Slack, Discord, whatsapp.WhatsApp, Feishu)]
        gateway = Gateway(tekne, telegram, *apps, **dict.fromkeys(wrong, "not-the-right-one")).start()
        telegram.ask(1, word := plan(), f"re {word}")
        shown = tekne.run("gateway", "status", code=1).stdout
        assert all(name in shown for name in wrong) and shown.count("failing") == 4

        # A corrected token is taken up at the next attempt.
        Gateway(tekne, telegram, *apps, FEISHU_APP_SECRET="not-the-right-one")
        for app in apps[:3]:
            eventually(lambda: gateway.platform(app.name)["state"] == "connected")  # noqa: B023
            app.ask(1, word := plan(), f"re {word}")
        check_webhook(apps[2], plan)
        check_a_late_refusal(tekne, apps[2], plan)
        assert "Traceback" not in gateway.log


def check_a_late_refusal(tekne, app, plan):
    def delivery():
        return tekne.json("cron", "runs")[0]["deliveries"][0]

    tekne.run("cron", "create", "@daily", word := plan(), "--name", "digest", "--deliver", "whatsapp:1556")
    tekne.run("cron", "run", "digest")
    eventually(lambda: delivery()["status"] == "delivered")
    [sent] = (each for each in app.sent if f"re {word}" in each.text)
    status = {"id": sent.id, "status": "failed", "recipient_id": "1556", "errors": [{"title": "Too late"}]}
    app.call(app.deliver(app.notification(statuses=[status])))
    eventually(lambda: delivery()["status"] == "failed")
    assert delivery()["error"] == "Too late"


def check_webhook(app, plan):
    def request(query="", body=None, signature=""):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return direct.open(
                urllib.request.Request(app.webhook + query, body, {"X-Hub-Signature-256": signature})
            ).read()
        except urllib.error.HTTPError as error:
            return error.code

    assert request(f"?hub.mode=subscribe&hub.challenge=42&hub.verify_token={whatsapp.VERIFY_TOKEN}") == b"42"
    assert request("?hub.mode=subscribe&hub.challenge=42&hub.verify_token=other") == 403
    unsigned = json.dumps(app.compose(1, word := plan())[1]).encode()
    assert [request(body=unsigned, signature=each) for each in ("", "sha256=" + "0" * 64, "é")] == [401] * 3

    failed = {
        "status": "failed",
        "recipient_id": "1555",
        "errors": [{"code": 131047, "title": "Re-engagement message"}],
    }
    app.call(app.deliver(app.notification(statuses=[failed])))
    eventually(lambda: any("not delivered to whatsapp:1555: Re-engagement" in each.text for each in app.sent))
    assert not plan.requests(word)


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"owners": ["telegrm:1"]}, "Did you mean telegram"),
        ({"people": {"telegram:1": "nobody"}}, "nobody"),
        ({"database_url": "mysql://x"}, "not a PostgreSQL address"),
    ],
)
def test_bad_settings_stop_it_with_the_cause(tekne, settings, told):
    tekne.configure(gateway=settings)
    assert told in tekne.run("gateway", "run", code=1).stderr


def test_setup_saves_the_token_unseen_and_makes_an_owner(tekne):
    terminal = Terminal(tekne, "gateway", "setup", "telegram")
    terminal.answer("TELEGRAM_BOT_TOKEN:", "123:very-secret")
    terminal.answer("Your own user id", "42")
    assert terminal.exit_code() == 0 and "very-secret" not in terminal.text
    assert "123:very-secret" in (tekne.home / ".env").read_text()
    assert "telegram:42" in (tekne.home / "config.yaml").read_text()


def test_setup_prints_a_slack_manifest_for_socket_mode(tekne):
    run = tekne.run("gateway", "setup", "slack")
    manifest = json.loads(run.stdout)
    assert manifest["settings"]["socket_mode_enabled"] and "SLACK_APP_TOKEN" in run.stderr
    assert "message.im" in manifest["settings"]["event_subscriptions"]["bot_events"]


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
def test_install_writes_a_unit_whose_command_runs_the_gateway(tekne):
    """systemctl is a script here, which starts what the unit names."""
    systemctl = write(
        tekne.root / "bin" / "systemctl",
        """#!/bin/sh
echo "$2" >> "$HOME/asked"
exec >/dev/null 2>&1
[ "$2" != start ] || eval "$(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/$3.service")" &
""",
    )
    systemctl.chmod(0o755)
    tekne.env["PATH"] = f"{systemctl.parent}{os.pathsep}{tekne.env['PATH']}"
    assert "running, as process" in tekne.run("gateway", "install").stdout
    tekne.run("gateway", "uninstall")
    asked = (tekne.root / "user" / "asked").read_text().split()
    assert asked == ["daemon-reload", "enable", "stop", "start", "stop", "disable"]
    assert not list((tekne.root / "user").rglob("*.service"))
    eventually(lambda: not tekne.processes())


def test_each_systems_definition_keeps_an_awkward_path_whole(tmp_path):
    home = Home(tmp_path / "내 집 & 100%")
    unit = configparser.ConfigParser()
    unit.read_string(service_for(home, "linux").definition.decode())
    assert f"TEKNE_HOME={home.path}" in shlex.split(unit["Service"]["Environment"])
    agent = plistlib.loads(service_for(home, "darwin").definition)
    assert agent["EnvironmentVariables"]["TEKNE_HOME"] == str(home.path)
    task = ElementTree.fromstring(service_for(home, "win32").definition)
    assert task.findtext(".//{*}Arguments").endswith(f'gateway run --home "{home.path}"')
