"""The `checkpoints` section of config.yaml."""

from typing import Annotated, Any

from msgspec import Meta

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class CheckpointSettings(Settings, frozen=True):
    section = "checkpoints"

    enabled: Annotated[bool, about("Keep what each request changes in files, for `/rollback` and `/undo`.")] = True
    max_snapshots: Annotated[int, Meta(ge=2), about("How many are kept for each folder.")] = 20
    max_file_size_mb: Annotated[int, Meta(ge=1), about("Larger files are left out of a folder's copy.")] = 10
    max_total_size_mb: Annotated[int, Meta(ge=0), about("For all folders together; 0 sets no limit.")] = 1000

    @property
    def max_total_bytes(self) -> int:
        return self.max_total_size_mb * 2**20 or 2**60

    @classmethod
    def respell(cls, written: Any, whole: dict[str, Any]) -> Any:
        return {"enabled": written} if isinstance(written, bool) else written
