"""Mocks on loopback for GitHub, skills.sh, ClawHub and a plain site, written from their documentation."""

import hashlib
import io
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


def skill_text(name, body="Do it well.", description=None):
    return f"---\nname: {name}\ndescription: {description or f'All about {name}.'}\n---\n\n{body}\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _blob_sha(text):
    return hashlib.sha1(b"blob %d\0%b" % (len(text.encode()), text.encode())).hexdigest()


class Hub:
    def __init__(self):
        self.repos = {"NousResearch/hermes-agent": {}}
        """Files by path, by owner/repo."""
        self.claws = {}
        """Files by path, by (owner, slug)."""
        self.suspicious = set()
        self.skills_sh = []
        self.mirrored = []
        """Rows from other catalogues that ClawHub's search adds to its own."""
        self.site = {}
        self.failures = {}
        """By the start of a path, the (status, headers) or (status, headers, body) to answer with, each once."""
        self.seen = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def settings(self):
        addresses = {name: f"{self.url}/{name}" for name in ("github_api", "github_raw", "skills_sh", "clawhub")}
        return addresses | {"default_taps": [], "marketplaces": []}

    def answer(self, path, query):
        service, _, route = path[1:].partition("/")
        if service in ("github_api", "github_raw", "skills_sh", "clawhub"):
            return getattr(self, f"_{service}")(route, query)
        return self.site[path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _github_api(self, route, query):
        repo, kind = re.match(r"repos/([^/]+/[^/]+)/(commits|git/trees)/", route).groups()
        files = self.repos[repo]
        if kind == "commits":
            return hashlib.sha1(repr(files).encode()).hexdigest()
        tree = [
            {
                "path": path,
                "mode": "100755" if text[:2] == "#!" else "100644",
                "sha": _blob_sha(text),
                "size": len(text),
            }
            for path, text in files.items()
        ]
        return {"tree": tree, "truncated": False}

    def _github_raw(self, route, query):
        owner, repo, _, path = route.split("/", 3)
        return self.repos[f"{owner}/{repo}"][path]

    def _skills_sh(self, route, query):
        found = [each for each in self.skills_sh if query["q"] in each]
        return {"skills": [{"id": each, "name": each.rpartition("/")[2], "installs": 5} for each in found]}

    def _clawhub(self, route, query):
        listed = [{"slug": slug, "ownerHandle": owner, "summary": "From ClawHub."} for owner, slug in self.claws]
        route = route.removeprefix("api/v1/")
        if route == "search":
            rows = [*(each | {"source": "clawhub"} for each in listed), *self.mirrored]
            return {"results": [each for each in rows if query["q"] in each["slug"]]}
        if route == "skills":  # Short pages, which do not mean the end.
            start = int(query.get("cursor", 0))
            return {"items": listed[start : start + 2], "nextCursor": str(start + 2) if listed[start + 2 :] else None}
        slug = query.get("slug") or route.removeprefix("skills/")
        meant = [
            each for each in listed if each["slug"] == slug and query.get("ownerHandle") in (None, each["ownerHandle"])
        ]
        if len(meant) > 1:
            return 409, {"code": "AMBIGUOUS_SKILL_SLUG", "matches": meant}
        owner = meant[0]["ownerHandle"]
        if route == "download":
            return zipped(self.claws[owner, slug])
        return {
            "skill": {"slug": slug},
            "latestVersion": {"version": "1.0.0"},
            "owner": {"handle": owner},
            "moderation": {"isSuspicious": slug in self.suspicious},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, address, headers = self.server.hub, urlsplit(self.path), {}
        hub.seen.append((self.path, self.headers.get("Authorization")))
        if due := next((left for start, left in hub.failures.items() if left and self.path.startswith(start)), None):
            status, headers, body = (*due.pop(0), "No.")[:3]
        else:
            try:
                answer = hub.answer(unquote(address.path), dict(parse_qsl(address.query)))
            except LookupError:
                answer = 404, "Not found."
            status, body = answer if isinstance(answer, tuple) else (200, answer)
        data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
