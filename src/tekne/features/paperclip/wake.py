"""Why Paperclip woke the agent, put into a request."""

import re
from typing import Any

from msgspec import Struct

from tekne.config.files import prompt_text
from tekne.contracts.extension import Request

_SECTION = re.compile(r"\{\{#(\w+)\}\}(.*?)\{\{/\1\}\}", re.DOTALL)
_VARIABLE = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")


class Wake(Struct, frozen=True, rename="camel"):
    run_id: str
    api_url: str
    agent: dict[str, Any] = {}
    auth_token: str | None = None
    session_id: str = ""
    config: dict[str, Any] = {}
    context: dict[str, Any] = {}

    @property
    def issue_id(self) -> str:
        return self._first("taskId", "issueId", "paperclipIssue.id")

    @property
    def workspace(self) -> str:
        return self._first("paperclipWorkspace.cwd")

    @property
    def says_reopened(self) -> bool:
        return self._first("reopenedFrom") == "done"

    @property
    def follows_a_change_of_status(self) -> bool:
        return self._first("source") == "issue.status_change"

    @property
    def comment(self) -> str:
        """Several comments that came close together share one wake."""
        bodies = [_text(each, "body") for each in _at(self.context, "paperclipWake.comments") or ()]
        return "\n\n".join(filter(None, bodies)) or self._first("paperclipWakeComment.body")

    def environment(self) -> dict[str, str]:
        values = {
            "API_URL": self.api_url.rstrip("/").removesuffix("/api"),
            "API_KEY": self.auth_token,
            "RUN_ID": self.run_id,
            "AGENT_ID": self.agent.get("id"),
            "COMPANY_ID": self.agent.get("companyId"),
            "TASK_ID": self.issue_id,
            "WAKE_REASON": self._first("wakeReason"),
        }
        return {f"PAPERCLIP_{name}": str(value) for name, value in values.items() if value}

    def request(self, template: str, *, is_resumed: bool) -> Request:
        """The issue is the request, so that it alone finds skills and is learned from. How to work is the briefing."""
        values = self._variables()
        issue = f"{values['taskTitle']}\n\n{values['taskBody']}"
        task = self.comment if is_resumed and self.comment else f"{issue.strip()}\n\n{self.comment}"
        text = rendered(template, values).strip() or task.strip() or "See whether there is work for you."
        briefing = rendered(prompt_text("tekne.features.paperclip", "wake"), values)
        return Request(text, untrusted=bool(self.issue_id), briefing=re.sub(r"\n+", "\n", briefing))

    def _variables(self) -> dict[str, Any]:
        return {
            "agentId": self.agent.get("id"),
            "agentName": self.agent.get("name"),
            "companyId": self.agent.get("companyId"),
            "companyName": self._first("companyName"),
            "projectName": self._first("projectName", "paperclipWake.project.name"),
            "runId": self.run_id,
            "taskId": self.issue_id,
            "noTask": not self.issue_id,
            "taskIdentifier": self._first("paperclipIssue.identifier") or self.issue_id,
            "taskTitle": self._first("paperclipIssue.title", "paperclipWake.issue.title"),
            "taskBody": self._first("paperclipIssue.description", "paperclipWake.issue.description"),
            "commentId": self._first("commentId", "wakeCommentId"),
            "commentBody": self.comment,
            "wakeReason": self._first("wakeReason"),
            "paperclipApiUrl": f"{self.environment()['PAPERCLIP_API_URL']}/api",
            "paperclipTaskMarkdown": self._first("paperclipTaskMarkdown"),
            "agent": self.agent,
            "run": {"id": self.run_id},
            "context": self.context,
        }

    def _first(self, *paths: str) -> str:
        return next(filter(None, (_text(self.context, path) for path in paths)), "")


def rendered(template: str, values: dict[str, Any]) -> str:
    """Sections are settled before any value is put in, and values in one pass, so no issue's text is expanded."""
    while _SECTION.search(template):
        template = _SECTION.sub(lambda section: section[2] if values.get(section[1]) else "", template)
    return _VARIABLE.sub(lambda variable: _text(values, variable[1]), template)


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any, path: str) -> str:
    return str(found) if isinstance(found := _at(value, path), str | int) else ""
