"""Laying out charts. `templates/charts.html` draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tekne.features.learning.service import Estimate


@dataclass(frozen=True)
class Column:
    label: str
    says: str
    """The same in words."""
    count: int = 0
    """How many runs it rests on."""
    estimate: Estimate | None = None
    stack: Sequence[tuple[str, float]] = ()
    """Bars from the bottom up, each with its kind."""
    marker: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    columns: Sequence[Column]
    unit: str = "{:g}"
    width: int = 340
    height, left, above, below = 170, 42, 16, 36

    @property
    def top(self) -> float:
        """A round number at or above every value. An interval may run off it."""
        values = (each.estimate.value if each.estimate else sum(bar for _, bar in each.stack) for each in self.columns)
        most = 1 if "%" in self.unit else max(values, default=0) or 1
        size = 10 ** math.floor(math.log10(most))
        return float(next(step * size for step in (1, 2, 4, 6, 8, 10) if step * size >= most))

    @property
    def slot(self) -> float:
        return (self.width - self.left - 6) / max(12, len(self.columns))

    def x(self, index: int) -> float:
        return round(self.left + (index + 0.5) * self.slot, 1)

    def y(self, value: float) -> float:
        share = min(1, max(0, value / self.top))
        return round(self.height - self.below - share * (self.height - self.below - self.above), 1)

    def bars(self, column: Column) -> list[tuple[str, float, float]]:
        """Each one's kind, top and height."""
        bars, level = [], 0.0
        for kind, value in column.stack:
            bars.append((kind, self.y(level + value), max(1.5 * (not level), self.y(level) - self.y(level + value))))
            level += value
        return bars

    def is_labelled(self, index: int) -> bool:
        return index % math.ceil(64 / self.slot) == 0
