"""Wiring memory into conversations and reviews. `app/memory.py` has what people can do with it."""

from functools import partial

from tekne.contracts.extension import Extension
from tekne.features.memory.service import needs_approval, notes_of, users_words
from tekne.memory.settings import MemorySettings
from tekne.runtime.scope import Scope
from tekne.store.rows import HIDDEN_SOURCES


def extensions(scope: Scope) -> list[Extension]:
    app, options, transcript = scope.app, scope.options, scope.transcript
    if options.in_group:
        return []
    from tekne.memory.extension import MemoryExtension
    from tekne.memory.hypotheses import Hypotheses
    from tekne.memory.note_tool import NoteWriter
    from tekne.memory.notes import NoteOrigin

    settings = app.config.read(MemorySettings)
    writer = NoteWriter(
        notes_of(app, options.person),
        Hypotheses(app.database, options.person),
        settings,
        NoteOrigin("agent", transcript.id),
        lambda: users_words((each.message for each in transcript.stored_since(0)), options.person),
        lambda: any(message.untrusted for message in transcript.messages),
        scope.emit,
        partial(needs_approval, app),
    )
    tells_honcho = settings.uses_honcho and options.learns and options.source not in HIDDEN_SOURCES
    sync = partial(app.launch, ["tekne", "memory", "sync"], app.home.logs / "honcho.log") if tells_honcho else None
    return [
        MemoryExtension(
            writer, app.sessions, transcript, options.person, scope.model.info, scope.emit, options.learns, sync
        )
    ]
