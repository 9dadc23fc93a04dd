"""`tekne skills`, to which two features contribute."""

import click

from tekne.features.learning.cli import evaluation, revisions
from tekne.features.skills.cli import authoring, hub, library, upkeep

command = click.Group(
    "skills",
    [each for module in (authoring, evaluation, hub, library, revisions, upkeep) for each in module.COMMANDS],
    help="Find, write, install and judge skills.",
)
