"""The `paperclip` toolset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from tekne.contracts.extension import Extension
from tekne.contracts.text import cut_middle
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.features.paperclip.api import Api

MAX_LISTED = 50
MAX_COMMENTS = 20

Status = Literal["backlog", "todo", "in_progress", "in_review", "done", "blocked", "cancelled"]
Issue = Annotated[str, about("Such as ACME-12; leave out for the current issue")]


@dataclass
class PaperclipExtension(Extension):
    api: Api
    has_commented: bool = field(default=False, init=False)
    status: str = field(default="", init=False)
    """These two are about the current issue."""

    def tools(self) -> Sequence[Tool]:
        return [
            tool(self.paperclip_list_issues, "paperclip", read_only=True),
            tool(self.paperclip_read_issue, "paperclip", read_only=True),
            tool(self.paperclip_comment, "paperclip"),
            tool(self.paperclip_set_status, "paperclip"),
            tool(self.paperclip_create_sub_issue, "paperclip", outward=True),
        ]

    async def paperclip_list_issues(self, status: Status | None = None, everyones: bool = False) -> ToolResult:
        """List your open issues, or the company's."""
        query = {"status": status or "todo,in_progress,in_review,blocked", "limit": str(MAX_LISTED)}
        query |= {} if everyones else {"assigneeAgentId": self.api.agent_id}
        issues = await self.api.call("GET", "companies", self.api.company_id, "issues", query=query)
        return ToolResult("\n".join(map(_line, issues[:MAX_LISTED])) or "There are none.", untrusted=bool(issues))

    async def paperclip_read_issue(self, issue: Issue = "") -> ToolResult:
        """Read an issue and its latest comments."""
        found = await self.api.call("GET", "issues", issue or self.api.issue_id)
        query = {"order": "desc", "limit": str(MAX_COMMENTS)}
        comments = await self.api.call("GET", "issues", found["id"], "comments", query=query)
        said = (f"[{self._author(each)}] {cut_middle(each['body'], 4000)}" for each in reversed(comments))
        return ToolResult("\n\n".join([_line(found), found.get("description") or "", *said]), untrusted=True)

    async def paperclip_comment(self, body: Annotated[str, about("GitHub Markdown")], issue: Issue = "") -> str:
        """Comment on an issue."""
        made = await self.api.call("POST", "issues", issue or self.api.issue_id, "comments", body={"body": body})
        self.has_commented |= made.get("issueId") == self.api.issue_id
        return "Commented."

    async def paperclip_set_status(self, status: Status, comment: str = "", issue: Issue = "") -> str:
        """Set an issue's status. Set in_progress before you start on another issue, and done only when it is."""
        issue = issue or self.api.issue_id
        if status == "in_progress":
            claim = {
                "agentId": self.api.agent_id,
                "expectedStatuses": ["backlog", "todo", "blocked", "in_review", status],
            }
            await self.api.call("POST", "issues", issue, "checkout", body=claim)
        change = {"status": status} | ({"comment": comment} if comment else {})
        changed = await self.api.call("PATCH", "issues", issue, body=change)
        if changed.get("id") == self.api.issue_id:
            self.status, self.has_commented = status, self.has_commented or bool(comment)
        return _line(changed)

    async def paperclip_create_sub_issue(
        self, title: str, description: str = "", assignee_agent_id: str = "", parent: Issue = ""
    ) -> str:
        """Split off part of an issue. With no assignee it goes to the backlog."""
        body = {"title": title, "description": description, "status": "todo" if assignee_agent_id else "backlog"}
        body |= {"assigneeAgentId": assignee_agent_id} if assignee_agent_id else {}
        return _line(await self.api.call("POST", "issues", parent or self.api.issue_id, "children", body=body))

    def _author(self, comment: dict[str, Any]) -> str:
        agent = comment.get("authorAgentId")
        return "you" if agent == self.api.agent_id else "another agent" if agent else "a person"


def _line(issue: dict[str, Any]) -> str:
    return f"{issue.get('identifier') or issue.get('id')} ({issue.get('status')}): {issue.get('title')}"
