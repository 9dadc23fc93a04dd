"""Counting images, speech and transcripts with the model calls, under the same daily cap."""

from msgspec import Struct, field

from tekne.contracts.events import Notice
from tekne.contracts.messages import Usage
from tekne.contracts.models import DailyCapError, ModelInfo
from tekne.features.media.providers import MediaService
from tekne.models.settings import UsageSettings
from tekne.runtime.scope import Scope

_PRICE_SETTINGS = {"image_gen": "image_gen.price", "tts": "tts.openai.price", "stt": "stt.openai.price"}


class MediaMeter(Struct):
    scope: Scope
    _warned: set[str] = field(default_factory=set)

    @property
    def _cap(self) -> float:
        return self.scope.app.config.read(UsageSettings).daily_cost_cap_usd

    def require_budget(self) -> None:
        """One step of a model may ask for many images, so the check before each step is not enough."""
        if self._cap and (spent := self.scope.app.ledger.cost_today()) >= self._cap:
            fix = "Work can resume tomorrow, or the user can raise usage.daily_cost_cap_usd."
            raise DailyCapError(f"Today's calls have cost ${spent:.2f}, and the daily cap is ${self._cap:g}.", fix)

    def record(self, purpose: str, service: MediaService, usage: Usage) -> None:
        self.scope.app.ledger.record(
            self.scope.transcript.id, purpose, ModelInfo(service.model, service.name, 0, False), usage
        )
        # Only a known cost: these tokens are not text, and an unknown price must not hide the model's.
        self.scope.tally.add_side(Usage(cost_usd=usage.cost_usd or None))
        if self._cap and usage.cost_usd is None and service.model not in self._warned:
            self._warned.add(service.model)
            text = f"The price of {service.model} is unknown, so the daily cap does not count it."
            self.scope.emit(Notice(f"{text} Set {_PRICE_SETTINGS[purpose]}.", "warning"))
