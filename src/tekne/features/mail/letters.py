"""A message as text, and text as a message."""

import codecs
import email
import mimetypes
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import EmailMessage, Message
from email.utils import formatdate, getaddresses, make_msgid

from markdown_it import MarkdownIt
from markdownify import markdownify
from w3lib.encoding import resolve_encoding

MAX_REFERENCES = 20
MAX_HTML_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Letter:
    message: Message

    @classmethod
    def parse(cls, raw: bytes) -> "Letter":
        return cls(email.message_from_bytes(raw))

    def header(self, name: str) -> str:
        return self._decoded(self.message.get(name, ""))

    def addresses(self, name: str) -> list[str]:
        """Read before names are decoded, since a name can be made to look like an address."""
        return [address.lower() for _, address in getaddresses([str(each) for each in self.message.get_all(name, [])])]

    def ids(self, *names: str) -> list[str]:
        written = " ".join(str(self.message.get(name, "")) for name in names)
        return list(dict.fromkeys(re.findall(r"<[!-;=?-~]{1,250}>", written)))

    @property
    def text(self) -> str:
        return "\n\n".join(_texts(self.message)).replace("\r\n", "\n").strip()

    @property
    def files(self) -> list[tuple[str, bytes]]:
        parts = (each for each in self.message.walk() if not each.is_multipart() and not _is_body(each))
        return [(self._decoded(each.get_filename() or _unnamed(each)), _bytes_of(each)) for each in parts]

    def _decoded(self, value: object) -> str:
        """Older mail has raw bytes in its headers, in the charset of its body."""
        own = next(filter(None, self.message.get_charsets()), "utf-8")
        try:
            parts = decode_header(value)  # type: ignore[arg-type]
        except HeaderParseError:
            parts = [(str(value), None)]
        words = (
            part if isinstance(part, str) else _decode(part, own if name == "unknown-8bit" else name)
            for part, name in parts
        )
        return " ".join("".join(words).split())


def compose(
    sender: str,
    to: str,
    subject: str,
    markdown: str,
    *,
    references: Sequence[str] = (),
    files: Sequence[tuple[str, bytes]] = (),
) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, " ".join(to.split()), " ".join(subject.split())
    message["Date"], message["Message-ID"] = formatdate(localtime=True), make_msgid(domain=sender.rpartition("@")[2])
    if references:
        message["In-Reply-To"] = references[-1]
        message["References"] = " ".join(dict.fromkeys([references[0], *references[-MAX_REFERENCES:]]))
    # With no raw HTML and no images, reading it loads nothing.
    html = MarkdownIt("js-default", {"breaks": True}).disable("image").render(markdown)
    message.set_content(markdown, cte="quoted-printable")
    message.add_alternative(html, subtype="html", cte="quoted-printable")
    for name, data in files:
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        main, _, sub = ("application/octet-stream" if kind.startswith("message/") else kind).partition("/")
        message.add_attachment(data, maintype=main, subtype=sub, filename=name)
    return message


def as_reply(subject: str) -> str:
    return subject if subject.lower().startswith("re:") else f"Re: {subject}"


def _texts(part: Message) -> Iterator[str]:
    if isinstance(children := part.get_payload(), list):
        each_text = ["\n\n".join(_texts(each)) for each in children if isinstance(each, Message)]
        found = [text for text in each_text if text.strip()]
        yield from found[:1] if part.get_content_subtype() == "alternative" else found
    elif _is_body(part):
        text = _decode(_bytes_of(part), part.get_content_charset())
        yield _from_html(text) if part.get_content_subtype() == "html" else text


def _from_html(html: str) -> str:
    text = markdownify(html[:MAX_HTML_CHARACTERS], strip=["img"], escape_underscores=False, escape_asterisks=False)
    return re.sub(r"\n\s*\n\s*\n", "\n\n", text)


def _is_body(part: Message) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.get_filename()


def _unnamed(part: Message) -> str:
    return f"attachment{mimetypes.guess_extension(part.get_content_type()) or ''}"


def _bytes_of(part: Message) -> bytes:
    return data if isinstance(data := part.get_payload(decode=True), bytes) else b""


def _decode(data: bytes, label: str | None) -> str:
    """As a browser reads the label: `euc-kr` and `gb2312` stand for the larger sets that Windows writes."""
    return str(codecs.decode(data, resolve_encoding(label or "utf-8") or "utf-8", "replace"))
