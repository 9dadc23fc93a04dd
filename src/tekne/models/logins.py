"""Logins to providers, kept in `auth.json` and refreshed as they run out."""

import time
from pathlib import Path

import msgspec
from msgspec import Struct

from tekne.config.files import read_text, replace_file
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.models.oauth import OAuthTokens, claims_of, flow_for
from tekne.store.locks import holding

REFRESH_EARLY_SECONDS = 120


class Login(Struct, frozen=True):
    config: Config
    provider: str

    @property
    def _path(self) -> Path:
        return self.config.home.path / "auth.json"

    @property
    def _lock(self) -> Path:
        return self.config.home.locks / "auth.lock"

    def saved(self) -> OAuthTokens | None:
        return self._all().get(self.provider)

    def required(self) -> OAuthTokens:
        if tokens := self.saved():
            return tokens
        raise TekneError(f"You are not logged in to {self.provider}.", f"Run `tekne auth login {self.provider}`.")

    async def keep(self, tokens: OAuthTokens | None) -> None:
        """None logs out."""
        async with holding(self._lock):
            self._write(tokens)

    async def access(self, refused: str = "") -> tuple[str, dict[str, str]]:
        """A live token other than `refused`, and the headers that go with it."""
        # A refresh token works once, so two processes must not both spend it.
        async with holding(self._lock):
            tokens = self.required()
            if tokens.access_token == refused or 0 < tokens.expires_at < time.time() + REFRESH_EARLY_SECONDS:
                tokens = await flow_for(self.config, self.provider).refresh(tokens)
                self._write(tokens)
        account = claims_of(tokens.access_token).get("https://api.openai.com/auth", {}).get("chatgpt_account_id")
        return tokens.access_token, {"ChatGPT-Account-ID": account, "originator": "tekne"} if account else {}

    def _all(self) -> dict[str, OAuthTokens]:
        try:
            return (
                msgspec.json.decode(read_text(self._path), type=dict[str, OAuthTokens]) if self._path.exists() else {}
            )
        except msgspec.DecodeError as error:
            raise TekneError(f"{self._path} cannot be read: {error}.", "Delete it and log in again.") from None

    def _write(self, tokens: OAuthTokens | None) -> None:
        logins = {name: each for name, each in (self._all() | {self.provider: tokens}).items() if each}
        replace_file(self._path, msgspec.json.format(msgspec.json.encode(logins)), private=True)
