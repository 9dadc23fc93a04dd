"""Logging in with a code typed into a browser, which may be on another machine."""

import asyncio
import base64
import contextlib
import time
from collections.abc import Callable
from typing import Any

import httpx2
import msgspec
from msgspec import Struct

from tekne.config.loading import Config
from tekne.contracts.text import one_line
from tekne.models.failures import ModelError, TransientError
from tekne.net.http import http_client

WAIT_SECONDS = 900

Show = Callable[[str, str], None]
"""Given the URL to open and the code to type there."""


class OAuthTokens(Struct, frozen=True):
    access_token: str
    refresh_token: str = ""
    expires_at: float = 0


def claims_of(token: str) -> dict[str, Any]:
    """What a JWT says of itself. Nothing is verified, since only its issuer relies on it."""
    with contextlib.suppress(IndexError, ValueError):
        return msgspec.json.decode(base64.urlsafe_b64decode(token.split(".")[1] + "=="), type=dict[str, Any])
    return {}


class Flow(Struct, frozen=True):
    provider: str
    issuer: str
    client_id: str

    async def log_in(self, show: Show) -> OAuthTokens:
        raise NotImplementedError

    async def refresh(self, old: OAuthTokens) -> OAuthTokens:
        raise NotImplementedError

    async def _post(self, route: str, **options: Any) -> httpx2.Response:
        try:
            async with http_client(self.issuer, timeout=30) as client:
                return await client.post(f"{self.issuer}/{route}", **options)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise TransientError(f"Cannot reach {self.issuer} ({type(error).__name__}).", "Try again.") from None

    def _fields(self, response: httpx2.Response, *required: str) -> dict[str, Any]:
        fields = _json(response)
        if response.is_success and all(fields.get(name) for name in required):
            return fields
        reason = one_line(str(fields.get("error_description") or fields.get("error") or f"HTTP {response.status_code}"))
        if response.status_code == 429 or response.is_server_error:
            raise TransientError(f"{self.issuer} is busy ({reason}).", "Try again in a while.")
        raise ModelError(f"{self.provider} refused the login ({reason}).", f"Run `tekne auth login {self.provider}`.")

    def _tokens(self, response: httpx2.Response, old_refresh_token: str = "") -> OAuthTokens:
        fields = self._fields(response, "access_token")
        token, lifetime = fields["access_token"], fields.get("expires_in")
        expires_at = time.time() + float(lifetime) if lifetime else claims_of(token).get("exp", 0)
        return OAuthTokens(token, fields.get("refresh_token") or old_refresh_token, expires_at)

    def _too_late(self) -> ModelError:
        return ModelError("The code was not entered in time.", f"Run `tekne auth login {self.provider}` again.")


class _Nous(Flow, frozen=True):
    """The device flow of RFC 8628."""

    async def log_in(self, show: Show) -> OAuthTokens:
        form = {"client_id": self.client_id, "scope": "inference:invoke"}
        asked = await self._post("api/oauth/device/code", data=form)
        code = self._fields(asked, "device_code", "user_code", "verification_uri")
        show(code.get("verification_uri_complete") or code["verification_uri"], code["user_code"])
        form = {"client_id": self.client_id, "device_code": code["device_code"]}
        form["grant_type"] = "urn:ietf:params:oauth:grant-type:device_code"
        pause, deadline = float(code.get("interval", 5)), time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(pause)
            response = await self._post("api/oauth/token", data=form)
            if (state := _json(response).get("error")) not in ("authorization_pending", "slow_down"):
                return self._tokens(response)
            pause += 5 * (state == "slow_down")
        raise self._too_late()

    async def refresh(self, old: OAuthTokens) -> OAuthTokens:
        form = {"grant_type": "refresh_token", "client_id": self.client_id}
        response = await self._post("api/oauth/token", data=form, headers={"x-nous-refresh-token": old.refresh_token})
        return self._tokens(response, old.refresh_token)


class _Codex(Flow, frozen=True):
    """OpenAI's own device flow, which ends in an authorization code."""

    async def log_in(self, show: Show) -> OAuthTokens:
        asked = await self._post("api/accounts/deviceauth/usercode", json={"client_id": self.client_id})
        code = self._fields(asked, "device_auth_id", "user_code")
        show(f"{self.issuer}/codex/device", code["user_code"])
        poll = {name: code[name] for name in ("device_auth_id", "user_code")}
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(float(code.get("interval", 5)))
            response = await self._post("api/accounts/deviceauth/token", json=poll)
            if response.status_code not in (403, 404):
                return await self._exchange(self._fields(response, "authorization_code", "code_verifier"))
        raise self._too_late()

    async def _exchange(self, granted: dict[str, Any]) -> OAuthTokens:
        form = {
            "grant_type": "authorization_code",
            "client_id": self.client_id,
            "code": granted["authorization_code"],
            "code_verifier": granted["code_verifier"],
            "redirect_uri": f"{self.issuer}/deviceauth/callback",
        }
        return self._tokens(await self._post("oauth/token", data=form))

    async def refresh(self, old: OAuthTokens) -> OAuthTokens:
        form = {"grant_type": "refresh_token", "client_id": self.client_id, "refresh_token": old.refresh_token}
        return self._tokens(await self._post("oauth/token", data=form), old.refresh_token)


def flow_for(config: Config, provider: str) -> Flow:
    """Neither vendor registers other programs, so the client ids are the public ones of their own commands."""
    kind, prefix, issuer, client_id = {
        "nous": (_Nous, "NOUS", "https://portal.nousresearch.com", "hermes-cli"),
        "openai-codex": (_Codex, "CODEX", "https://auth.openai.com", "app_EMoamEEZ73f0CkXaXp7hrann"),
    }[provider]
    issuer = config.variable(f"{prefix}_AUTH_URL").rstrip("/") or issuer
    return kind(provider, issuer, config.variable(f"{prefix}_CLIENT_ID") or client_id)


def _json(response: httpx2.Response) -> dict[str, Any]:
    try:
        return dict(response.json())
    except (TypeError, ValueError):
        return {}
