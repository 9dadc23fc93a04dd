"""What a feature is given to build its extensions for one conversation."""

from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path

from tekne.config.files import prompt_text
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Emit, ignore
from tekne.contracts.messages import Image, Message
from tekne.contracts.models import Model, Prompt
from tekne.contracts.user import User
from tekne.execution.output import OutputLimit
from tekne.people.rights import Rights
from tekne.runtime.app import App
from tekne.runtime.models import open_model
from tekne.runtime.options import Options
from tekne.runtime.rights import rights_of
from tekne.runtime.tally import Tally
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
    tally: Tally
    replaces: str = ""
    """The session that this one follows in the same chat, as after /new."""
    named_skills: dict[str, Path] = field(default_factory=dict)
    """Folders of skills that an extension brings, by a name such as `plugin:skill`."""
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

    async def open_side_model(self, purpose: str) -> Model:
        return await open_model(self.app, self.options, self.transcript.id, purpose, self.tally.add_side)

    async def look_at(self, image: Image, question: str) -> str:
        """A call of its own, so that the conversation's model need not see, and its window holds no image."""
        prompt = Prompt(prompt_text("tekne.runtime", "look"), [Message("user", question, images=(image,))])
        try:
            async with aclosing(await self.open_side_model("vision")) as model:
                return (await model.complete(prompt, ignore)).message.content.strip() or "The model said nothing."
        except TekneError as error:
            raise TekneError(error.cause, f"{error.fix} auxiliary.vision can name a model that sees.") from None
