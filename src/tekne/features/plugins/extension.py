"""A home that has no plug-ins and no hooks imports nothing more of the feature than this."""

from tekne.contracts.extension import Extension
from tekne.runtime.app import App
from tekne.runtime.scope import Scope
from tekne.tools.toolsets import ExtraToolset


def extensions(scope: Scope) -> list[Extension]:
    config = scope.app.config
    is_misspelt = any(stray.meant[0] == "hooks" for stray in config.strays)
    if not (config.lookup(["plugins", "enabled"]) or config.lookup(["hooks"]) or is_misspelt):
        return []
    from tekne.features.plugins.hooks import PluginExtension

    return [PluginExtension(scope)]


def toolsets(app: App) -> list[ExtraToolset]:
    if not app.config.lookup(["plugins", "enabled"]):
        return []
    from tekne.features.plugins.service import known_toolsets

    return known_toolsets(app)
