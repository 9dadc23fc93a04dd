"""What an image, a piece of speech or a transcript cost: by the user's own price, else by the vendor's."""

from msgspec import Struct, field

from tekne.contracts.messages import Usage
from tekne.features.media.providers import MediaService

# fal reports no usage. It charges by the megapixel, and each size that Tekne asks for is about one.
_PER_IMAGE = {"fal-ai/flux-2/klein/9b": 0.006}


class _Details(Struct):
    image_tokens: int | None = None
    audio_tokens: int | None = None


class MediaTokens(Struct):
    """OpenAI's `usage`. Its Images, Realtime and Transcriptions APIs spell the details differently."""

    input_tokens: int = 0
    output_tokens: int = 0
    images_input: _Details | None = field(default=None, name="input_tokens_details")
    seconds: float | None = None
    audio_input: _Details | None = field(default=None, name="input_token_details")
    realtime_output: _Details | None = field(default=None, name="output_token_details")


def priced(service: MediaService, tokens: MediaTokens | None, units: float | None) -> Usage:
    """`units` are those of the user's price: images, millions of characters, or minutes."""
    if service.price is not None and units is not None:
        cost: float | None = service.price * units
    elif not service.is_vendors:
        cost = None
    else:
        cost = _from_table(service, tokens) if tokens else _PER_IMAGE.get(service.model)
    tokens = tokens or MediaTokens()
    return Usage(tokens.input_tokens, 0, tokens.output_tokens, cost and round(cost, 10))


def _from_table(service: MediaService, tokens: MediaTokens) -> float | None:
    import genai_prices

    model = service.model
    # Until the table has GPT Image 2.6, its tokens are counted at the rates of 2.5.
    for name in (model, model.replace("gpt-image-2.6", "gpt-image-2.5")):
        try:
            counted = genai_prices.Usage(
                input_tokens=tokens.input_tokens,
                output_tokens=tokens.output_tokens,
                input_image_tokens=(tokens.images_input or _Details()).image_tokens,
                input_audio_tokens=(tokens.audio_input or _Details()).audio_tokens,
                audio_seconds=tokens.seconds,
                input_audio_seconds=tokens.seconds,
                output_audio_tokens=(tokens.realtime_output or _Details()).audio_tokens,
                output_image_tokens=tokens.output_tokens if "image" in model else None,
            )
            return float(genai_prices.calc_price(counted, name, provider_id=service.name).total_price)
        except (LookupError, ValueError):
            continue
    return None
