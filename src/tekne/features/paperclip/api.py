"""Paperclip's HTTP API, called with the run's token so that the model never needs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx2

from tekne.contracts.errors import TekneError
from tekne.contracts.text import one_line
from tekne.net.http import http_client


@dataclass(frozen=True)
class Api:
    url: str
    token: str = field(default="", repr=False)
    run_id: str = ""
    agent_id: str = ""
    company_id: str = ""
    issue_id: str = ""
    """The one that this run was woken for."""

    @classmethod
    def from_environment(cls, variables: Mapping[str, str]) -> "Api":
        names = ("API_URL", "API_KEY", "RUN_ID", "AGENT_ID", "COMPANY_ID", "TASK_ID")
        return cls(*(variables.get(f"PAPERCLIP_{name}", "") for name in names))

    async def call(self, method: str, *path: str, body: Any = None, query: Mapping[str, str] | None = None) -> Any:
        if any(part.strip(".") == "" for part in path):
            raise TekneError("No issue is named.", "Give its id, such as ACME-12.")
        root = self.url.rstrip("/").removesuffix("/api")
        url = "/".join([root, "api", *(quote(part, safe="") for part in path)])
        headers = {"Authorization": self.token and f"Bearer {self.token}", "X-Paperclip-Run-Id": self.run_id}
        try:
            async with http_client(url, timeout=60) as client:
                sent = {name: value for name, value in headers.items() if value}
                response = await client.request(method, url, json=body, params=query, headers=sent)
            if response.is_success:
                return response.json()
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            cause = f"Paperclip did not answer at {root} ({str(error) or type(error).__name__})."
            raise TekneError(cause, "Check that it is running at that URL.") from None
        raise TekneError(f"Paperclip refused (HTTP {response.status_code}): {one_line(response.text, 600)}")
