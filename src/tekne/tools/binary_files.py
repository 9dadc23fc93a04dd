"""Files that are not text, and what can read or change each."""

from pathlib import Path

from tekne.contracts.errors import TekneError

BINARY_SUFFIXES = frozenset(
    """.7z .avi .bmp .bz2 .db .dll .doc .docx .epub .exe .gif .gz .heic .hwp .hwpx .ico .jar .jpeg .jpg .m4a .mov .mp3
    .mp4 .odp .ods .odt .ogg .otf .parquet .pdf .png .ppt .pptx .rar .so .sqlite .tar .tgz .tif .tiff .ttf .wav .webp
    .whl .woff2 .xls .xlsm .xlsx .xz .zip""".split()  # noqa: SIM905
)

_SKILLS = {".docx": "word-documents", ".pdf": "pdf-files", ".pptx": "powerpoint"}
_SKILLS |= dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "excel")
_CONVERTED = {".doc": "docx", ".odt": "docx", ".ppt": "pptx", ".odp": "pptx"}
_KORDOC = (
    "kordoc reads and writes Hangul documents: look for it with tool_search. "
    "If it is not there, the user can add it with `tekne mcp add kordoc -- npx -y kordoc mcp`, and then `/reload-mcp`."
)

DOCUMENTS = {
    **{suffix: f'Follow skill_view("{name}"), which keeps its formatting.' for suffix, name in _SKILLS.items()},
    **{
        old: f"Work on a copy from LibreOffice: `soffice --headless --convert-to {new} FILE`."
        for old, new in _CONVERTED.items()
    },
    **dict.fromkeys((".hwp", ".hwpx"), _KORDOC),
}
"""With the way to work on each."""


def not_text(path: Path) -> TekneError:
    fix = DOCUMENTS.get(path.suffix.lower(), "Use a program that knows its format, in the terminal.")
    return TekneError(f"{path.name} is not text.", fix)
