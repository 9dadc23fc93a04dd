"""The `vision_analyze`, `image_generate` and `text_to_speech` tools."""

from typing import Annotated, Literal

from tekne.config.media import read_image, save_media
from tekne.contracts.errors import TekneError, errors_from
from tekne.contracts.extension import Extension
from tekne.contracts.messages import Image
from tekne.contracts.tools import Tool, ToolResult, about, tool
from tekne.features.media.meter import MediaMeter
from tekne.features.media.providers import image_service, speech_service
from tekne.runtime.app import App
from tekne.runtime.scope import Scope
from tekne.safety.policies import FilePolicy

MAX_CHARACTERS = 4096

Source = Annotated[str, about("A file's path or a URL")]


class MediaExtension(Extension):
    def __init__(self, scope: Scope) -> None:
        self.scope, self.app, self.shell = scope, scope.app, scope.workspace.shell
        self.meter = MediaMeter(scope)

    def tools(self) -> list[Tool]:
        return [
            tool(self.vision_analyze, "vision", read_only=True, listed=False, outward=True),
            tool(self.image_generate, "image_gen", listed=False, outward=True),
            tool(self.text_to_speech, "tts", listed=False, outward=True),
        ]

    async def vision_analyze(self, image_url: Source, question: str = "Describe it, with any text.") -> ToolResult:
        """Look at an image, photo or screenshot, and answer a question about it."""
        return ToolResult(
            await self.scope.look_at(await self._image(image_url), question), untrusted=_is_url(image_url)
        )

    async def image_generate(
        self,
        prompt: str,
        aspect_ratio: Literal["landscape", "square", "portrait"] = "landscape",
        image_url: Annotated[str, about("An image to change: its path or URL")] = "",
    ) -> str:
        """Draw a picture (an image) from a description."""
        from tekne.features.media.images import generate_image

        source = await self._image(image_url) if image_url else None
        image = await generate_image(self.app.config, self.meter, _checked(prompt), aspect_ratio, source)
        return f"MEDIA:{save_media(self.app.config.home.cache / 'media', image.data, image.media_type)}"

    async def text_to_speech(self, text: str, output_path: Annotated[str, about("An .mp3 file")] = "") -> str:
        """Read text aloud into an audio file, for a voice message."""
        from tekne.features.media.speech import speak

        target = self.shell.resolve(output_path) if output_path else None
        if target:
            if target.suffix.lower() != ".mp3":
                raise TekneError("The sound is an MP3.", "Give a path that ends in .mp3, or none.")
            await FilePolicy(self.app.home, self.scope.workspace.approvals).require(writing=[target])
        speech = await speak(self.app.config, self.meter, _checked(text))
        if target:
            await self.shell.disk.write(target, speech.mp3)
        saved = f"MEDIA:{target or save_media(self.app.config.home.cache / 'media', speech.mp3, 'audio/mpeg')}"
        return f"{saved}\nThe voice changed the words, and said: {speech.reworded}" if speech.reworded else saved

    async def _image(self, source: str) -> Image:
        from tekne.features.media.images import image_at

        if _is_url(source := source.strip().removeprefix("MEDIA:")):
            return await image_at(self.app.config, source)
        path = self.shell.resolve(source.removeprefix("file://"))
        disk = self.shell.disk_holding(path)
        if await disk.kind(path) != "file":
            raise TekneError(f"There is no image {path}.", "Check the path.")
        async with disk.fetched(path) as copy:
            return read_image(copy)


def _is_url(source: str) -> bool:
    return source.strip().lower().startswith(("http://", "https://", "data:"))


def _checked(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_CHARACTERS:
        raise TekneError(f"The text must have 1 to {MAX_CHARACTERS:,} characters.", "Shorten or split it.")
    return text


def extensions(scope: Scope) -> list[Extension]:
    return [MediaExtension(scope)]


def missing(app: App) -> dict[str, TekneError]:
    return errors_from({"image_gen": lambda: image_service(app.config), "tts": lambda: speech_service(app.config)})
