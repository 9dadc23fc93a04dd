"""What a feature is given to build its extensions for one conversation."""

from dataclasses import dataclass, field
from pathlib import Path

from tekne.contracts.events import Emit
from tekne.contracts.models import Model
from tekne.contracts.user import User
from tekne.execution.output import OutputLimit
from tekne.people.rights import Rights
from tekne.runtime.app import App
from tekne.runtime.options import Options
from tekne.runtime.rights import rights_of
from tekne.runtime.workspace import Workspace
from tekne.store.transcript import Transcript
from tekne.tools.toolbox import Toolbox


@dataclass
class Scope:
    app: App
    options: Options
    user: User | None
    """None when nobody can answer."""
    transcript: Transcript
    workspace: Workspace
    model: Model
    limit: OutputLimit
    emit: Emit
    toolbox: Toolbox = field(init=False)
    """Made from the extensions' tools, so it is there only once they have been built."""

    @property
    def rights(self) -> Rights:
        """As they are now."""
        return rights_of(self.app, self.options.caller)

    @property
    def project(self) -> Path | None:
        """The folder whose instruction files the model is shown."""
        return self.workspace.folder if self.rights.has("project_files") else None
