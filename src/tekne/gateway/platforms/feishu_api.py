"""Feishu's HTTP API. It is called from the gateway itself, so that files need not pass through the socket's process."""

import time
from dataclasses import dataclass
from typing import Any

import httpx2

from tekne.contracts.errors import TekneError
from tekne.gateway.platforms.base import PlatformRefusedError, ThrottledError, downloaded

_RATE_LIMITS = (99991400, 230020, 11232)
_STALE_TOKEN = (99991661, 99991663)


@dataclass
class FeishuApi:
    http: httpx2.AsyncClient
    app_id: str
    secret: str
    _token: str = ""
    _renew_at: float = 0

    async def call(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        response = await self.http.request(method, path, headers=await self._authorization(), **request)
        if response.is_server_error:
            response.raise_for_status()
        answer: dict[str, Any] = response.json()
        code, why = answer["code"], f"{answer.get('msg')} ({answer['code']})"
        if code in _RATE_LIMITS:
            raise ThrottledError(float(response.headers.get("x-ogw-ratelimit-reset", 1)))
        if code in _STALE_TOKEN:
            self._renew_at = 0
            raise TekneError(why)
        if code:
            raise PlatformRefusedError(why)
        return answer

    async def download(self, path: str, **params: str) -> bytes:
        async with self.http.stream("GET", path, params=params, headers=await self._authorization()) as response:
            return await downloaded(response.raise_for_status().aiter_bytes())

    async def _authorization(self) -> dict[str, str]:
        if time.time() > self._renew_at:
            credentials = {"app_id": self.app_id, "app_secret": self.secret}
            answer = (await self.http.post("auth/v3/tenant_access_token/internal", json=credentials)).json()
            if answer["code"]:
                fix = "Check FEISHU_APP_ID, FEISHU_APP_SECRET and FEISHU_DOMAIN in .env."
                raise TekneError(f"Feishu answered: {answer['msg']}.", fix)
            self._token, self._renew_at = answer["tenant_access_token"], time.time() + answer["expire"] - 600
        return {"Authorization": f"Bearer {self._token}"}
