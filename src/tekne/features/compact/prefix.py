"""The start of every request. It is the same in every conversation, so that a server reads it once."""

import sys
from collections.abc import Collection

from tekne.config.files import prompt_text
from tekne.contracts.messages import Message
from tekne.contracts.models import Prompt
from tekne.execution.dialects import POWERSHELL
from tekne.execution.shell import Shell
from tekne.features.compact.actions import as_json

ALWAYS_AT_HAND = ("terminal", "tool_search")
BY_THE_NOTE = "Following that note, do this: "

# Each step is what the model reads, and what it should write: a reply, or a command for bash and for PowerShell.
_EXAMPLES: list[tuple[str, str | tuple[str, str]]] = [
    (
        "Files: cv.pdf, pets.txt\npets.txt has:\ncats: 2\ndogs: 1\n\n"
        "We have 3 cats now, so update pets.txt. Then put the PDFs in a folder called work.",
        (
            "sed -i 's/cats: 2/cats: 3/' pets.txt && mkdir -p work && mv *.pdf work/",
            "(gc pets.txt) -replace 'cats: 2','cats: 3' | Set-Content pets.txt; mkdir work; mv *.pdf work",
        ),
    ),
    ("Changed pets.txt:\n-cats: 2\n+cats: 3\nMoved cv.pdf to work/cv.pdf", "Set cats to 3 and moved cv.pdf to work."),
    (
        "Files: trips/oslo.txt, trips/rome.txt\n\nWhich trip mentions a hotel?",
        ("grep -ri 'hotel' .", "dir -r -File | sls 'hotel'"),
    ),
    ("Output:\n./trips/rome.txt:Hotel Aurora", "trips/rome.txt mentions Hotel Aurora."),
    (
        "Copy it to this folder, and tell me how many lines it has.",
        ("cp trips/rome.txt . && wc -l rome.txt", "copy trips/rome.txt .; (gc rome.txt).Count"),
    ),
    ("Output:\n9 rome.txt\nCreated rome.txt", "Copied it to rome.txt. It has 9 lines."),
    (
        "Files: books.txt\nbooks.txt is empty.\n\nNote: I write books in square brackets, like [Emma].\n"
        f"{BY_THE_NOTE}I finished Dune, so list it in books.txt.",
        ("echo '[Dune]' >> books.txt", "Add-Content books.txt '[Dune]'"),
    ),
    ("Changed books.txt:\n+[Dune]", "Added [Dune] to books.txt."),
    (
        "Files: a.txt, talk.key\n\nNote: Mail goes out from the folder post, so that is where things to mail belong.\n"
        f"{BY_THE_NOTE}talk.key can be mailed now.",
        ("mkdir -p post && mv talk.key post/", "mkdir -Force post; mv talk.key post"),
    ),
    ("Moved talk.key to post/talk.key", "Moved talk.key to post."),
    ("Files: plan.txt\n\nName a large animal.", "The blue whale."),
]


def fixed_prompt(tools: Collection[str], shell: Shell) -> Prompt:
    is_powershell = shell.dialect.name == POWERSHELL
    lines = {
        "terminal": f'{{"terminal":"command"}} runs a {POWERSHELL if is_powershell else "bash"} command.',
        "tool_search": '{"tool_search":"words"} finds more tools, as for the web or reminders.',
    }
    system = prompt_text("tekne.features.compact", "rules").format(
        tools="\n".join(lines[n] for n in lines if n in tools)
    )
    if "terminal" in tools:
        system += "\n" + for_its_sed(
            prompt_text("tekne.features.compact", "powershell" if is_powershell else "bash"), shell
        )
    messages = []
    for read, wrote in _EXAMPLES if "terminal" in tools else _EXAMPLES[-1:]:
        action = {"reply": wrote} if isinstance(wrote, str) else {"terminal": for_its_sed(wrote[is_powershell], shell)}
        messages += [Message("user", read), Message("assistant", as_json(action))]
    return Prompt(system, messages, fixed_messages=len(messages))


def for_its_sed(text: str, shell: Shell) -> str:
    """BSD's `-i` needs an argument."""
    is_bsd = sys.platform == "darwin" and shell.backend.shares_paths
    return text.replace("sed -i ", "sed -i '' ") if is_bsd else text
