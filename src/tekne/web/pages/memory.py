"""Memory: notes, and hypotheses about the user with their evidence."""

from typing import Any

from tekne.contracts.errors import TekneError
from tekne.features.learning.service import decisions, records, rules
from tekne.features.memory import service as memory
from tekne.features.memory.service import notes_of
from tekne.web.site import PAGE_SIZE, Visit


async def listing(visit: Visit) -> tuple[str, dict[str, Any]]:
    app, person = visit.app, _person(visit)
    store = notes_of(app, person)
    notes = await memory.search_notes(app, visit["q"], person) if visit["q"] else store.all()[::-1]
    return "memory", {
        "person": person,
        "people": app.sessions.people(),
        "count": len(notes),
        "notes": notes[visit.offset : visit.offset + PAGE_SIZE],
        "held": store.held(),
        "rules": rules(app, person),
        "hypotheses": memory.hypotheses(app, person)[:PAGE_SIZE],
    }


def change(visit: Visit) -> str:
    app, person, id = visit.app, _person(visit), visit["id"]
    match visit["do"]:
        case "save":
            memory.edit(app, id, visit["text"], person)
            return "Saved."
        case "undo" if id.isdecimal():
            return memory.undo(app, person, int(id))
        case "forget":
            return str(memory.forget(app, memory.find(app, id, person), person))
        case "check" | "retire" as decision if id.isdecimal():
            return (decisions.approve_rule if decision == "check" else decisions.retire_rule)(records(app), int(id))
        case "approve" | "reject" as verdict:
            memory.settle(app, id, approve=verdict == "approve", person=person)
            return "Approved." if verdict == "approve" else "Rejected."
    raise TekneError("That cannot be done to a note.")


def _person(visit: Visit) -> str:
    if visit["person"] and visit["person"] not in visit.app.sessions.people():
        raise TekneError("Nobody of that name has talked to this Tekne.")
    return visit["person"]


ROUTES = [("GET", "/memory", listing), ("POST", "/change-memory", change)]
