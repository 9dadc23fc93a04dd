"""Installing the adapter, and one run for Paperclip: its session, its request, and what the issue is told."""

import contextlib
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as amended

from tekne.config.files import read_text, replace_file
from tekne.config.home import Home
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice, TurnEnded
from tekne.features.learning.service import Episode, give_verdict, records
from tekne.features.paperclip import managed_skills
from tekne.features.paperclip.agent_config import AgentConfig
from tekne.features.paperclip.api import Api
from tekne.features.paperclip.toolset import PaperclipExtension
from tekne.features.paperclip.wake import Wake
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options

REOPENED = "The issue was reopened."
TYPE = "tekne_local"


def options_for(chosen: Options, config: AgentConfig, workspace: str) -> Options:
    path = Path(config.instructions_file_path)
    return replace(
        chosen,
        source="tool",
        cwd=config.cwd or workspace,
        # Paperclip decides where the work is, but a worktree is found again through the session.
        restore_cwd=chosen.worktree,
        skill_dirs=managed_skills.folders(config),
        instructions=read_text(path) if path.is_file() else "",
    )


async def work(chat: Chat, wake: Wake, config: AgentConfig) -> TurnEnded:
    app = chat.app
    reopened = _reopened_run(app, wake)
    # Any comment may reopen a done issue, thanks included, so there the review says whether it faults the work.
    if reopened and not wake.comment:
        chat.emit(Notice(give_verdict(app, reopened.session_id, False, REOPENED, episode_id=reopened.id, to=None)))
    await _open(chat, wake.session_id if config.persist_session else "")
    # The instructions or the managed skills may have changed. If not, the prompt comes out the same.
    chat.transcript.describe(prompt_key="")
    request = wake.request(config.prompt_template, is_resumed=bool(chat.transcript.messages))
    ended = await chat.send(replace(request, is_persons=bool(wake.comment)))
    if wake.issue_id:
        toolset = chat.extension(PaperclipExtension)
        _remember(app, wake.issue_id, ended, is_closed=toolset.status == "done")
        ended = await _report_denials(toolset, chat.scope.workspace.approvals.refused, ended)
    return ended


async def _open(chat: Chat, session_id: str) -> None:
    if session_id and chat.app.sessions.belongs(session_id, ""):
        await chat.open(chat.app.sessions.find(session_id))
        return
    if session_id:
        chat.emit(Notice("The earlier conversation is gone, so this is a new one."))
    await chat.open()


def _reopened_run(app: App, wake: Wake) -> Episode | None:
    sql = "SELECT episode_id, is_closed FROM paperclip_issues WHERE id = ?"
    for episode_id, is_closed in app.database.rows(sql, wake.issue_id):
        if wake.says_reopened or (is_closed and wake.follows_a_change_of_status):
            app.database.execute("DELETE FROM paperclip_issues WHERE id = ?", wake.issue_id)
            return records(app).episodes.find(episode_id)
    return None


def _remember(app: App, issue_id: str, ended: TurnEnded, *, is_closed: bool) -> None:
    """The run that closed the issue answers for it, and failing that the latest that finished."""
    if ended.episode_id and (is_closed or ended.stop_reason == "completed"):
        app.database.execute(
            "INSERT INTO paperclip_issues VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET session_id = ?2, episode_id = ?3, is_closed = ?4 WHERE ?4 OR NOT is_closed",
            *(issue_id, ended.session_id, ended.episode_id, is_closed),
        )


async def _report_denials(toolset: PaperclipExtension, refused: list[str], ended: TurnEnded) -> TurnEnded:
    if not refused:
        return ended
    listed = "\n".join(f"    {line}" for action in dict.fromkeys(refused) for line in action.splitlines())
    fix = "To allow it, add it to `allowedCommands` in this agent's settings."
    report = f"This needed approval, so it was denied and not run:\n\n{listed}\n\n{fix}"
    whole = f"{ended.reply}\n\n{report}".strip()
    # Paperclip posts the reply only for a run that left no comment. If this fails, the reply still says it.
    with contextlib.suppress(TekneError):
        await toolset.paperclip_comment(report if toolset.has_commented else whole)
    return amended(ended, reply=whole)


async def install(api: Api, home: Home, folder: Path) -> None:
    packaged = Path(__file__).with_name("adapter")
    source = packaged if packaged.is_dir() else Path(__file__).parents[4] / "adapters" / "paperclip"
    shutil.copytree(source, folder, dirs_exist_ok=True)
    defaults = {"command": [sys.executable, "-P", "-m", "tekne"], "home": str(home.path)}
    replace_file(folder / "defaults.json", json.dumps(defaults))
    await api.call("POST", "adapters", "install", body={"packageName": str(folder), "isLocalPath": True})
