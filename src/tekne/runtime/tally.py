"""What a conversation has used since it was last asked."""

from msgspec import Struct

from tekne.contracts.messages import Usage


class Tally(Struct):
    _side_usage: Usage = Usage()
    _known_cost: float = 0
    """Kept apart, since one unknown price makes a total unknown, and a budget must still count the rest."""

    def add_step(self, usage: Usage) -> None:
        """One of the loop's own calls, which it adds to the turn's result itself."""
        self._known_cost += usage.cost_usd or 0

    def add_side(self, usage: Usage) -> None:
        """A call beside the loop's, such as one that looks at an image."""
        self._side_usage += usage
        self._known_cost += usage.cost_usd or 0

    def add_sub_agent(self, usage: Usage, theirs: "Tally") -> None:
        self._side_usage += usage
        self._known_cost += theirs.take_known_cost()

    def take_side_usage(self) -> Usage:
        usage, self._side_usage = self._side_usage, Usage()
        return usage

    def take_known_cost(self) -> float:
        cost, self._known_cost = self._known_cost, 0
        return cost
