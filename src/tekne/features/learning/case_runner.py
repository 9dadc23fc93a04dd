"""Running one case of an evaluation: a fresh agent, in a scratch folder, that learns and remembers nothing."""

from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tekne.contracts.errors import TekneError
from tekne.contracts.extension import Request
from tekne.features.learning.cases import FOLDER, Case
from tekne.features.learning.evaluation import TrialRun
from tekne.features.learning.records import records
from tekne.features.learning.settings import LearningSettings
from tekne.features.skills.service import Revision, slug, write_folder
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options


def own_cases(app: App, skill: str) -> Path:
    """Outside the skill, so that adding a case is no revision and the model is not shown the check."""
    return app.home.path / FOLDER / slug(skill)


@dataclass(frozen=True)
class Trial:
    app: App
    skill: str
    chosen: Options
    """The model and the step limit."""
    sandboxed: bool

    async def attempt(self, case: Case, revision: Revision | None) -> TrialRun:
        with TemporaryDirectory(prefix="tekne-eval-", ignore_cleanup_errors=True) as scratch:
            options = self._options(Path(scratch).resolve(), revision)
            case.lay_out(Path(options.cwd))
            async with aclosing(Chat(self.app, options)) as chat:
                await chat.open()
                if await self._passes(chat, case):
                    raise TekneError(f"The check of {case.name} passes before any work is done.", "Make it stricter.")
                ended = await chat.send(Request(case.request))
                if ended.stop_reason in ("error", "interrupted"):
                    raise TekneError(f"A run of {case.name} broke off, so there is no verdict.", ended.error)
                steps = sum(each.message.role == "tool" for each in chat.transcript.stored_since(0))
                tokens = ended.usage.input_tokens + ended.usage.cached_tokens + ended.usage.output_tokens
                return TrialRun(await self._passes(chat, case), steps, tokens)

    def _options(self, scratch: Path, revision: Revision | None) -> Options:
        options = replace(
            self.chosen,
            toolsets=("terminal", "file", "code_execution", "todo"),
            backend="sandbox" if self.sandboxed else "local",
            sealed=True,
            yolo=self.sandboxed,
            cwd=str(scratch / "work"),
            source="tool",
            purpose="evaluation",
            learns=False,
            in_group=True,
        )
        if not revision:
            return replace(options, hidden_skills=(self.skill,))
        files = records(self.app).revisions.files(revision)
        shown = {name: data for name, data in files.items() if not name.startswith(f"{FOLDER}/")}
        write_folder(scratch / "skills" / slug(self.skill), {}, shown)
        return replace(options, skill_dirs=(str(scratch / "skills"),), skills=(self.skill,))

    async def _passes(self, chat: Chat, case: Case) -> bool:
        workspace, seconds = chat.scope.workspace, self.app.config.read(LearningSettings).check_timeout
        await workspace.commands.require(case.check, workspace.started_in)
        code, _ = await workspace.run(case.check, seconds, str(workspace.started_in))
        return code == 0
