"""Settings for a process that outlives edits to them."""

from tekne.config.live import LiveConfig

__all__ = ["LiveConfig"]
