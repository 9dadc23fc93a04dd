"""The built-in features, in the order that their hooks run."""

from tekne.runtime.features import Features

_ORDER = (
    "plugins",  # First, so that all the others see a call as a hook has edited it.
    "background",  # Before the workspace, which would speak of an ended job without its output.
    "checkpoints",
    "compact",
    "cron",
    "delegation",
    "chat_apps",
    "goals",  # Before learning, for which its check is evidence.
    "learning",
    "mcp",
    "memory",  # After learning, which gives the turn its episode.
    "paperclip",
    "project",
    "manual",
    "guard",  # After all that add a file's text to a result, so that it masks that too.
    "skills",  # After the guard, so that a refused call installs no package.
    "web",
    "mail",
    "media",
    "workspace",
)

FEATURES = Features(tuple(f"tekne.features.{name}" for name in _ORDER))


SUBCOMMANDS = {
    "bundles": "skills.cli.bundles:command",
    "cron": "cron.cli:command",
    "curator": "learning.cli.curator:command",
    "feedback": "learning.cli.reviews:feedback",
    "hooks": "plugins.cli.hooks:command",
    "import": "importer.cli:command",
    "learn": "learning.cli.reviews:learn",
    "mcp": "mcp.cli:command",
    "memory": "memory.cli:command",
    "paperclip": "paperclip.cli:command",
    "plugins": "plugins.cli.plugins:command",
}
"""Each `tekne NAME` that a feature has, as `module:name` below `tekne.features`."""
