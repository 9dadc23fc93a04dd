"""Failures that are expected, and so are reported without a traceback."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct


class TekneError(Exception):
    """Something went wrong that a person or a model can fix. The text names the cause, then the fix."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.fix = fix


class MissingExtraError(TekneError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs Tekne's `{extra}` extra, which is not installed.",
            f'In your clone of Tekne, repeat the install command with it, as in: pip install ".[{extra}]"',
        )


def errors_from(probes: Mapping[str, Callable[[], object]]) -> dict[str, TekneError]:
    """Call each, and keep what those that fail raise."""
    errors = {}
    for name, probe in probes.items():
        try:
            probe()
        except TekneError as error:
            errors[name] = error
    return errors


class Check(Struct, frozen=True):
    """A line of `tekne doctor`."""

    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""

    @classmethod
    def failed(cls, name: str, error: TekneError) -> "Check":
        return cls(name, "failed", error.cause, error.fix)
