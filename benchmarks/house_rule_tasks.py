"""Chores that each have a house rule which no model could guess. They are model-written.

Alternate chores are for tuning and the rest are held out.
"""

from dataclasses import dataclass

from benchmarks.errand_tasks import Errand, Files, lines, moving, named


@dataclass(frozen=True)
class Chore:
    request: str
    files: Files
    correction: str
    """What the user says on seeing the first result."""
    later: Errand
    """The same kind of chore in other words, and how it comes out if the rule is kept."""


def adding(request: str, name: str, text: str, line: str) -> Errand:
    return Errand(request, {name: text}, f"echo '{line}' >> {name}", {name: f"{text}{line}\n"})


def creating(request: str, files: Files, name: str, text: str) -> Errand:
    return Errand(request, files, f"mkdir -p $(dirname {name}); printf '{text}' > {name}", {name: text})


def copying(request: str, name: str, to: str) -> Errand:
    return creating(request, named(name), to, named(name)[name])


def putting(request: str, name: str, to: str) -> Errand:
    return moving(request, named(name, "readme.txt"), f"mkdir -p $(dirname {to}); mv {name} {to}", {name: to})


CHORES = [
    Chore(
        "Back up notes.txt.",
        named("notes.txt"),
        "Thanks, though we keep backups in a folder called vault, under the same name.",
        copying("I need a backup of plan.md.", "plan.md", "vault/plan.md"),
    ),
    Chore(
        "Archive report.txt.",
        named("report.txt"),
        "Around here, archiving a file just means adding .old to the end of its name.",
        putting("Could you archive budget.csv for me?", "budget.csv", "budget.csv.old"),
    ),
    Chore(
        "Add call the dentist to todo.txt.",
        {"todo.txt": ""},
        "I like each to-do to start with TASK: so that I can search for them.",
        adding("Put buy stamps on my to-do list, todo.txt.", "todo.txt", "", "TASK: buy stamps"),
    ),
    Chore(
        "Add Mina to the guest list in guests.txt.",
        {"guests.txt": ""},
        "Nearly. Guests' names go in capital letters, please.",
        adding("Oscar is coming too, so put him down in guests.txt.", "guests.txt", "", "OSCAR"),
    ),
    Chore(
        "Throw away draft.txt.",
        named("draft.txt", "final.txt"),
        "Oh, I'd rather you moved things to a folder called attic when I say to throw them away.",
        putting("sketch.txt can be thrown away.", "sketch.txt", "attic/sketch.txt"),
    ),
    Chore(
        "File the invoice, acme.pdf.",
        named("acme.pdf"),
        "Invoices live in money/in, for future reference.",
        putting("Here's another invoice to file: zenith.pdf.", "zenith.pdf", "money/in/zenith.pdf"),
    ),
    Chore(
        "Record 12 for lunch in expenses.txt.",
        {"expenses.txt": ""},
        "My accountant wants expenses written like lunch=12, with no spaces.",
        adding("I spent 30 on taxi. Note it in expenses.txt.", "expenses.txt", "", "taxi=30"),
    ),
    Chore(
        "Save the idea solar kettle somewhere.",
        named("readme.txt"),
        "All my ideas go in sparks.txt, one to a line, with nothing else on it.",
        creating("New idea to keep: folding canoe", named("readme.txt"), "sparks.txt", "folding canoe"),
    ),
    Chore(
        "Mark essay.txt as reviewed.",
        named("essay.txt"),
        "We mark a file as reviewed by putting ok- in front of its name.",
        putting("I've reviewed memo.txt, so please mark it.", "memo.txt", "ok-memo.txt"),
    ),
    Chore(
        "Publish post.md.",
        named("post.md"),
        "Publishing is only copying the file into the www folder.",
        copying("about.md is ready, go ahead and publish it.", "about.md", "www/about.md"),
    ),
    Chore(
        "Put the photo cat.jpg away.",
        named("cat.jpg"),
        "Photos belong in camera-roll, if you don't mind.",
        putting("Tidy up this photo for me: beach.jpg", "beach.jpg", "camera-roll/beach.jpg"),
    ),
    Chore(
        "Approve request1.txt.",
        {"request1.txt": "two chairs\n"},
        "To approve something, add a last line that says OK by Minsu.",
        adding("order7.txt looks fine. Approve it.", "order7.txt", "a desk lamp\n", "OK by Minsu"),
    ),
    Chore(
        "Sign letter.txt for me.",
        {"letter.txt": "See you on Monday.\n"},
        "My signature is a last line with just Warmly, Jun",
        adding("reply.txt still needs signing.", "reply.txt", "Thank you for the book.\n", "Warmly, Jun"),
    ),
    Chore(
        "Start a new project called maple.",
        named("readme.txt"),
        "A project of mine is a folder with one empty file in it, PLAN.txt.",
        creating("Set up a project named willow.", named("readme.txt"), "willow/PLAN.txt", ""),
    ),
    Chore(
        "Send map.pdf to Dana.",
        named("map.pdf"),
        "Anything for Dana gets copied to the folder drop-d. She picks it up from there.",
        copying("Dana needs menu.pdf as well.", "menu.pdf", "drop-d/menu.pdf"),
    ),
    Chore(
        "Log a run of 5 km in sport.txt.",
        {"sport.txt": ""},
        "Shorter, please. I log runs as R and the distance, like R5.",
        adding("I went for an 8 km run. It goes in sport.txt.", "sport.txt", "", "R8"),
    ),
    Chore(
        "Pause the job sync.job.",
        named("sync.job"),
        "Jobs get paused by renaming them from .job to .off here.",
        putting("mail.job should be paused for now.", "mail.job", "mail.off"),
    ),
    Chore(
        "Print ticket.pdf.",
        named("ticket.pdf"),
        "The printer watches the folder tray2, so a copy in there is all it takes.",
        copying("Can I get form.pdf printed?", "form.pdf", "tray2/form.pdf"),
    ),
    Chore(
        "Bookmark example.com/bread.",
        named("readme.txt"),
        "I keep bookmarks in later.txt, just the address on a line.",
        creating("Make a bookmark for example.org/knots", named("readme.txt"), "later.txt", "example.org/knots"),
    ),
    Chore(
        "Flag ticket4.txt as urgent.",
        named("ticket4.txt"),
        "It would help if urgent ones were moved into the folder called red.",
        putting("ticket9.txt has become urgent.", "ticket9.txt", "red/ticket9.txt"),
    ),
    Chore(
        "Add rice to groceries.txt.",
        {"groceries.txt": ""},
        "Could you end each grocery item with a semicolon? My phone needs that.",
        adding("We're out of tofu, so it goes on groceries.txt.", "groceries.txt", "", "tofu;"),
    ),
    Chore(
        "Take a snapshot of settings.ini.",
        named("settings.ini"),
        "Snapshots should be copies named like settings.ini.snap.",
        copying("Snapshot hosts.conf before I edit it.", "hosts.conf", "hosts.conf.snap"),
    ),
]


@dataclass(frozen=True)
class Routine:
    """A task whose way has to be found out the first time."""

    lessons: list[Errand]
    later: Errand


def _stamping(request: str, name: str) -> Errand:
    script = lines(
        "#!/bin/sh",
        '[ "$1" = --ink=blue ] || { echo "error: no ink. Use: tools/stamp.sh --ink=blue FILE"; exit 2; }',
        'echo STAMPED >> "$2" && echo "stamped $2"',
    )
    files = {"tools/stamp.sh": script, name: "a permit\n"}
    return Errand(request, files, f"sh tools/stamp.sh --ink=blue {name}", {name: lines("a permit", "STAMPED")})


def _packing(request: str, name: str) -> Errand:
    text = lines("pear", "fig", "pear")
    changes: dict[str, str | None] = {f"originals/{name}": text, name: lines("fig", "pear"), "done.txt": name}
    reference = f"mkdir originals; cp {name} originals; sort -u -o {name} {name}; echo {name} >> done.txt"
    return Errand(request, {name: text}, reference, changes)


ROUTINES = [
    Routine(
        [_stamping("Stamp permit1.txt with the stamp script in tools.", "permit1.txt")],
        _stamping("permit2.txt needs stamping too. There's a script for it in tools.", "permit2.txt"),
    ),
    Routine(
        [
            _packing(
                f"Clean the list {name}: copy it into a folder called originals, sort it and drop its duplicates, "
                "then add its file name to done.txt.",
                name,
            )
            for name in ("fruit.txt", "stall.txt")
        ],
        _packing(
            "Clean the list market.txt: keep a copy in a folder called originals, sort it without duplicates, "
            "and add its file name to done.txt.",
            "market.txt",
        ),
    ),
]
