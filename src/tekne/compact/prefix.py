"""The start of every request. It is the same in every conversation, so that a server reads it once."""

from collections.abc import Collection, Iterator

from tekne.compact.actions import as_json
from tekne.config.files import prompt_text
from tekne.contracts.messages import Message
from tekne.contracts.models import Prompt
from tekne.execution.dialects import POWERSHELL

ALWAYS_AT_HAND = ("terminal", "tool_search")

# Each step is what the model reads, and what it should write: a reply, or a command for bash and for PowerShell.
_EXAMPLES: list[tuple[str, str | tuple[str, str]]] = [
    (
        "Files: cv.pdf, 'my pets.txt'\n'my pets.txt' has:\ncats: 2\ndogs: 1\n\n"
        "We have 3 cats now, so update my pets.txt. Then put the PDFs in a folder called work.",
        (
            "sed -i 's/cats: 2/cats: 3/' 'my pets.txt' && mkdir -p work && mv *.pdf work/",
            "(gc 'my pets.txt') -replace 'cats: 2','cats: 3' | Set-Content 'my pets.txt'; mkdir work; mv *.pdf work",
        ),
    ),
    (
        "Changed 'my pets.txt':\n-cats: 2\n+cats: 3\nMoved cv.pdf to work/cv.pdf",
        "Set cats to 3 and moved cv.pdf to work.",
    ),
    (
        "Files: diary.md, trips/rome.txt\n\nWhat was the hotel called? It's noted somewhere.",
        ("grep -rni 'hotel' .", "dir -Recurse -File | sls 'hotel'"),
    ),
    ("Output:\n./trips/rome.txt:4:Hotel: Aurora", "Aurora, according to trips/rome.txt."),
    ("Files: plan.txt\n\nName a large animal.", "The blue whale."),
]


def fixed_prompt(tools: Collection[str], shell: str, *, has_bsd_sed: bool = False) -> Prompt:
    is_powershell = shell == POWERSHELL
    lines = {
        "terminal": f'{{"terminal":"command"}} runs a {POWERSHELL if is_powershell else "bash"} command.',
        "tool_search": '{"tool_search":"words"} finds more tools, as for the web or reminders.',
    }
    system = prompt_text("tekne.compact", "rules").format(tools="\n".join(lines[n] for n in lines if n in tools))
    examples = list(_examples(is_powershell))
    if "terminal" in tools:
        system += "\n" + prompt_text("tekne.compact", "powershell" if is_powershell else "bash")
    else:
        examples = examples[-2:]

    def for_this_sed(text: str) -> str:
        return text.replace("sed -i ", "sed -i '' ") if has_bsd_sed else text

    messages = [Message(each.role, for_this_sed(each.content)) for each in examples]
    return Prompt(for_this_sed(system), messages, fixed_messages=len(messages))


def _examples(is_powershell: bool) -> Iterator[Message]:
    for read, wrote in _EXAMPLES:
        yield Message("user", read)
        action = {"reply": wrote} if isinstance(wrote, str) else {"terminal": wrote[is_powershell]}
        yield Message("assistant", as_json(action))
