"""What a call cost: by the user's own price, else as the vendor reported, else from the genai-prices table."""

from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec.structs import replace as amended

from tekne.contracts.messages import Usage
from tekne.contracts.models import Reply
from tekne.models.endpoint import Endpoint
from tekne.models.providers import LOCAL
from tekne.models.settings import Price

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def priced(reply: Reply, endpoint: Endpoint) -> Reply:
    cost = _cost(reply.usage, reply.cache_written, endpoint)
    return replace(reply, usage=amended(reply.usage, cost_usd=cost and round(cost, 10)))


def tabled_window(endpoint: Endpoint) -> int:
    found = _from_table(Usage(), 0, endpoint)
    return (found and found.model.context_window) or 0


def _cost(usage: Usage, written: int, endpoint: Endpoint) -> float | None:
    if usage == Usage():
        return None  # The server counted nothing.
    if endpoint.price:
        return _at(endpoint.price, usage, written)
    if usage.cost_usd is not None:
        return usage.cost_usd
    # A `custom` URL on this machine may be a proxy for a paid service, and so may Ollama.
    if endpoint.provider is LOCAL or endpoint.provider.self_hosted or endpoint.wire == "ollama":
        return 0.0 if endpoint.is_on_this_machine and not endpoint.model.endswith("cloud") else None
    found = _from_table(usage, written, endpoint)
    return float(found.total_price) if found else None


def _at(price: Price, usage: Usage, written: int) -> float:
    reading, writing = (price.input if rate is None else rate for rate in (price.cached, price.cache_write))
    fresh = (usage.input_tokens - written) * price.input + written * writing
    return (fresh + usage.cached_tokens * reading + usage.output_tokens * price.output) / 1_000_000


def _from_table(usage: Usage, written: int, endpoint: Endpoint) -> "PriceCalculation | None":
    if not endpoint.provider.priced_as:
        return None
    import genai_prices

    counted = genai_prices.Usage(
        input_tokens=usage.input_tokens + usage.cached_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=written,
        output_tokens=usage.output_tokens,
    )
    try:
        return genai_prices.calc_price(counted, endpoint.model, provider_id=endpoint.provider.priced_as)
    except (LookupError, ValueError):
        return None
