"""Images and speech in a conversation."""

from collections.abc import Sequence

import msgspec

from tekne.contracts.errors import TekneError, errors_from
from tekne.contracts.events import TurnEnded
from tekne.contracts.extension import Extension, Turn
from tekne.contracts.tools import Tool, rebuilt_for_each_call
from tekne.features.media.meter import MediaMeter
from tekne.features.media.providers import image_service, speech_service
from tekne.features.media.tools import Media
from tekne.runtime.app import App
from tekne.runtime.scope import Scope
from tekne.safety.file_policy import FilePolicy


class MediaExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._meter = MediaMeter(scope.app.config, scope.app.ledger, scope.transcript.id, scope.emit)

    def tools(self) -> Sequence[Tool]:
        app, workspace = self._scope.app, self._scope.workspace
        files, look = FilePolicy(app.home, workspace.approvals), self._scope.look_at
        return rebuilt_for_each_call(lambda: Media(app.config, workspace.shell, files, self._meter, look).tools())

    async def after_turn(self, turn: Turn) -> TurnEnded:
        return msgspec.structs.replace(turn.result, usage=turn.result.usage + self._meter.take_spent())


def extensions(scope: Scope) -> list[Extension]:
    return [MediaExtension(scope)]


def missing(app: App) -> dict[str, TekneError]:
    return errors_from({"image_gen": lambda: image_service(app.config), "tts": lambda: speech_service(app.config)})
