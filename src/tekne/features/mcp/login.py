"""OAuth for one server, with its tokens in `mcp-tokens/<server>.json`."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from mcp.client import oauth

from tekne.config.files import replace_file
from tekne.contracts.errors import TekneError
from tekne.features.mcp.settings import ServerSettings
from tekne.features.mcp.transports import plain_http


@dataclass(frozen=True)
class McpLogin:
    """It is also the SDK's `OAuthStore`. Values are stored as plain JSON, so that the masking of secrets finds them."""

    settings: ServerSettings
    path: Path

    def auth(self) -> oauth.UserAuth:
        """Sends and renews stored tokens. It never opens a browser: a job or a chat app has nobody at one."""
        app = oauth.OAuthApp(
            self.settings.oauth.client_name,
            store=self,
            server_settings=self._server_settings,
            http_client_factory=lambda: plain_http(self.settings),
        )
        return app.auth(self.settings.url, user_id="local")

    async def log_in(self) -> None:
        """It opens the system's browser and prints the URL."""
        auth = self.auth()
        try:
            if self.settings.oauth.client_id and not self._read("issuer"):
                # Remembered, so that the server cannot later steer the client's secret to someone else.
                self._write("issuer", (await auth.discover()).authorization_server.issuer)
            wish = self._read("wish")
            challenge = oauth.Challenge(server_url=self.settings.url, params=wish) if wish else None
            await oauth.authorize_in_browser(auth, challenge)
            self._write("wish", None)
        except oauth.PreRegistrationRequiredError as error:
            fix = "Register an application there, and set oauth.client_id and oauth.redirect_uri for this server."
            raise TekneError(f"{error.issuer} does not register clients by itself.", fix) from None
        except (oauth.OAuthError, ValueError) as error:
            said = f" ({error.description})" if isinstance(error, oauth.OAuthError) and error.description else ""
            raise TekneError(f"The login failed: {error}{said}.", "Check the `url` and `oauth` settings.") from None

    def note(self, refusal: oauth.AuthorizationRequiredError) -> None:
        """Keep what a call was refused for, so that the next login asks for those scopes too."""
        if refusal.challenge and refusal.challenge.scopes:
            self._write("wish", refusal.challenge.params)

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        value = self._read(str(key))
        return None if value is None else json.dumps(value)

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        with self._lock():
            if self._read(str(key)) != json.loads(expected or "null"):
                return False
            self._save(str(key), json.loads(value or "null"), ttl)
        return True

    async def _server_settings(self, _: oauth.AuthContext) -> oauth.ServerSettings:
        given, client = self.settings.oauth, None
        if given.client_id and (issuer := self._read("issuer")):
            secret = given.client_secret or None
            client = oauth.RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=secret)
        redirect = given.redirect_uri or (given.redirect_port and f"http://127.0.0.1:{given.redirect_port}/callback")
        return oauth.ServerSettings(
            client=client,
            scopes=given.scope.split() or None,
            redirect_uri=redirect or None,
            allow_fixed_redirect_uri=bool(redirect),
        )

    def _lock(self) -> FileLock:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        return FileLock(self.path.with_name(".lock"))

    def _entries(self) -> dict[str, Any]:
        try:
            stored = json.loads(self.path.read_bytes())
            entries = stored["entries"] if stored["url"] == self.settings.url else {}
        # Absent, damaged or written by Hermes: logging in again fixes all three.
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}
        return {key: entry for key, entry in entries.items() if entry.get("until", float("inf")) > time.time()}

    def _read(self, key: str) -> Any:
        return self._entries().get(key, {}).get("value")

    def _write(self, key: str, value: Any) -> None:
        with self._lock():
            self._save(key, value, None)

    def _save(self, key: str, value: Any, ttl: int | None) -> None:
        entries = self._entries() | {key: {"value": value} | ({"until": time.time() + ttl} if ttl else {})}
        kept = {name: entry for name, entry in entries.items() if entry["value"] is not None}
        replace_file(self.path, json.dumps({"url": self.settings.url, "entries": kept}), private=True)
