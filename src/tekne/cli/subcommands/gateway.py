"""`tekne gateway`"""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Coroutine
from importlib.util import find_spec
from typing import Any

import click

from tekne.console.io import json_option, open_app, print_json, print_result, say, when
from tekne.console.signals import STOPPING, on_signals
from tekne.contracts.errors import MissingExtraError
from tekne.features.chat_apps import service as chat_apps
from tekne.gateway import control
from tekne.gateway.system_service import service_for
from tekne.runtime.app import App


@click.group("gateway", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Answer in chat apps, and run scheduled jobs."""
    if not context.invoked_subcommand:
        context.invoke(run)


@command.command()
@click.argument("platform", required=False)
def setup(platform: str | None) -> None:
    """Connect Telegram, Slack, Discord, WhatsApp, Feishu, email or Matrix, step by step."""
    from tekne.cli.gateway_setup import walk_through

    walk_through(open_app(), platform)


@command.command()
@click.option("--replace", is_flag=True, help="Stop a running gateway first.")
@click.option("--home", hidden=True, help="For a Windows task, which cannot set TEKNE_HOME.")
def run(replace: bool = False, home: str | None = None) -> None:
    """Run in the foreground."""
    if home:
        os.environ["TEKNE_HOME"] = home
    require_extra()
    from tekne.gateway.serve import run_gateway

    app = open_app()
    if replace:
        control.stop(app)
    serve_until_stopped(run_gateway(app, show_log))


@command.command()
def start() -> int:
    """Run in the background, as the service if one is installed."""
    return _start(open_app())


@command.command()
def stop() -> None:
    """Stop it. Unfinished work resumes at the next start."""
    say("Stopped the gateway." if control.stop(open_app()) else "No gateway was running.")


@command.command()
def restart() -> int:
    """Stop it, and start it again."""
    app = open_app()
    control.stop(app)
    return _start(app)


@command.command()
@json_option
def status(as_json: bool) -> int:
    """Show each platform's last contact, the queues and the next job. Exits 1 unless all is well."""
    return _show(chat_apps.status(open_app()), as_json)


@command.command()
def install() -> int:
    """Start it now, at each login and after a crash."""
    require_extra()
    app = open_app()
    service = service_for(app.home)
    service.install()
    say(f"Installed {service.path}. {service.advice}".strip())
    control.stop(app)
    return _start(app)


@command.command()
def uninstall() -> None:
    """Stop it, and remove the service."""
    app = open_app()
    service = service_for(app.home)
    if not service.is_installed:
        say("No service is installed.")
        return
    control.stop(app)
    service.uninstall()
    say(f"Removed {service.path}.")


def _start(app: App) -> int:
    require_extra()
    if control.is_running(app):
        say("The gateway is already running.")
    else:
        control.start(app)
    return _show(chat_apps.status(app), as_json=False)


def _show(found: chat_apps.GatewayStatus, as_json: bool) -> int:
    if as_json:
        print_json(found)
    else:
        for name, text in _lines(found):
            print_result(f"{name:9} {text}")
        for warning in found.warnings:
            say(f"Warning: {warning}")
    return int(found.state != "running" or any(each.state == "failing" for each in found.platforms))


def _lines(found: chat_apps.GatewayStatus) -> list[tuple[str, str]]:
    states = {
        "starting": "starting",
        "running": f"running, as process {found.pid}",
        "stuck": "stuck; run `tekne gateway restart`",
        "stopped": "stopped; `tekne gateway start` starts it",
    }
    lines = [("gateway", states[found.state])]
    for each in found.platforms:
        contact = f"last contact {_ago(each.last_contact)}" if each.last_contact else "no contact yet"
        is_server = each.name in ("api", "webhook") and each.state == "connected"
        lines.append((each.name, "listening" if is_server else f"{each.state}, {contact}. {each.error}".strip()))
        if each.delivery_error:
            lines.append(("", f"Sending failed: {each.delivery_error}"))
    if found.state == "running" and not found.platforms:
        lines.append(("platforms", "none; `tekne gateway setup` connects one"))
    lines.append(("queues", ", ".join(f"{n:,} in {name}" for name, n in sorted(found.queues.items())) or "empty"))
    job = found.next_job
    return [*lines, ("next job", f"{job.name}, at {when(job.at)}" if job else "none")]


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    return f"{max(seconds, 0):.0f} s ago" if seconds < 600 else when(moment)


def require_extra() -> None:
    if not find_spec("dbos"):
        raise MissingExtraError("The gateway", "gateway")


def show_log() -> None:
    """Copy the log to the terminal, if there is one, with secrets masked as in the file."""
    if sys.stderr and sys.stderr.isatty():
        root, handler = logging.getLogger(), logging.StreamHandler()
        handler.setFormatter(root.handlers[0].formatter)
        root.addHandler(handler)


def serve_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    async def serve() -> None:
        task = asyncio.create_task(work)
        # A second signal must not cut short the cleaning up.
        with on_signals(lambda: task.cancelling() or task.cancel(), "SIGINT", *STOPPING):
            await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    asyncio.run(serve())
