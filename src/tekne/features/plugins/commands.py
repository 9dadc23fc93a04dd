"""The slash commands that plug-ins register. Like all that rights do not list, they are for owners."""

from collections.abc import Awaitable, Callable

from tekne.contracts.text import one_line
from tekne.features.plugins.process import PluginProcess
from tekne.features.plugins.service import running
from tekne.features.plugins.settings import PluginSettings
from tekne.people.rights import OWNER
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.slash import Answer, SlashCommand


def added_commands(app: App) -> list[SlashCommand]:
    def runner(plugin: PluginProcess, name: str) -> Callable[[Chat, str], Awaitable[Answer]]:
        async def run(chat: Chat, rest: str) -> Answer:
            chat.scope.rights.require(f"/{name}", OWNER)
            answer = await plugin.ask("command", app.config.read(PluginSettings).tool_timeout, name=name, text=rest)
            return app.secrets.mask("Done." if answer is None else str(answer))

        return run

    return [
        SlashCommand(
            each.name, one_line(each.description) or f"From {plugin.name}.", runner(plugin, each.name), each.usage
        )
        for plugin in running(app).enabled()
        for each in plugin.registered.commands
    ]
