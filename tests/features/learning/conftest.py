import pytest

from tests.support.command import eventually, session_of, write
from tests.support.scripted import call, shell

BODY = """# Pack reports
## When to Use
Reports must be packed.
## Procedure
1. `echo sorting reports`
2. `echo packing bundle`
## Pitfalls
None recorded yet.
## Verification
Look at the bundle.
"""


class Pupil:
    """Tekne with one skill, pack-reports, and the ways in which a user works with it."""

    name = "pack-reports"

    def __init__(self, tekne, model):
        self.tekne, self.model = tekne, model
        self.file = tekne.home / "skills" / self.name / "SKILL.md"
        self.session = ""

    def content(self, front=""):
        return f"---\nname: {self.name}\ndescription: Pack weekly reports into a bundle.\n{front}---\n{BODY}"

    def knows(self, front=""):
        """As if it had been learned earlier."""
        write(self.file, self.content(f"metadata:\n  author: Tekne\n{front}"))
        return self

    def create(self, front=""):
        return call("skill_manage", action="create", name=self.name, content=self.content(front))

    def patch(self, old, new):
        return call("skill_manage", action="patch", name=self.name, old_string=old, new_string=new)

    def work(self, *commands, flags=(), request="Pack the weekly reports into a bundle", code=0):
        self.model.script(*(shell(each) if isinstance(each, str) else each for each in commands), "Packed.")
        run = self.tekne.ask(request, *flags, code=code)
        self.session = session_of(run)
        return run

    def follow(self, *flags, **options):
        return self.work("echo sorting reports", "echo packing bundle", flags=flags, **options)

    def review(self, *calls, work=("echo sorting reports", "echo packing bundle", *["true"] * 3), **options):
        """Work enough for a review, which makes these calls. Returns what the user is told and the model's results."""
        self.news()
        self.model.review(*calls, "It was missing.")
        self.work(*work, **options)
        return self.news(), self.model.reviews[-1].results

    def news(self):
        told = self.tekne.run("learn").stdout
        eventually(lambda: not self.tekne.processes())
        return told

    def listed(self):
        return next(each for each in self.tekne.json("skills", "list") if each["name"] == self.name)

    def log(self):
        return [(each["action"], each["author"]) for each in reversed(self.tekne.json("skills", "log", self.name))]

    @property
    def text(self):
        return self.file.read_text(encoding="utf-8")


@pytest.fixture
def tekne(tekne):
    tekne.configure(learning={"review": True})
    return tekne


@pytest.fixture
def pupil(tekne, model):
    return Pupil(tekne, model)
