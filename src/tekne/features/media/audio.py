"""Reading and writing sound files."""

import io
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from tekne.contracts.errors import TekneError

MAX_MINUTES = 120
# FFmpeg would also take a playlist, and then open the files and URLs that it names.
_ONLY_SOUND = {"format_whitelist": "ogg,mp3,wav,flac,mov,mp4,m4a,aac,matroska,webm,amr,asf"}


def samples_of(path: Path, rate: int) -> NDArray[np.float32]:
    try:
        with path.open("rb") as file:
            pieces = [each.to_ndarray()[0] for each in _frames(file, "flt", rate)]
        return np.concatenate(pieces, dtype=np.float32)
    except (av.FFmpegError, IndexError, ValueError):
        raise TekneError("That file is damaged, or holds no sound.", "Send it again.") from None


def as_ogg_opus(sound: bytes) -> bytes:
    """The form in which chat apps show a voice message."""
    written = io.BytesIO()
    try:
        with av.open(written, "w", "ogg") as container:
            stream = container.add_stream("libopus", 48_000, layout="mono")
            assert isinstance(stream, av.AudioStream)
            for frame in (*_frames(io.BytesIO(sound), "s16", 48_000), None):
                container.mux(stream.encode(frame))
    except (av.FFmpegError, IndexError, ValueError):
        raise TekneError("The sound could not be made into a voice message.") from None
    return written.getvalue()


def _frames(file: io.BufferedIOBase, kind: str, rate: int) -> Iterator[av.AudioFrame]:
    resampler, count = av.AudioResampler(kind, "mono", rate), 0
    with av.open(file, "r", options=_ONLY_SOUND) as container:
        for frame in container.decode(container.streams.audio[0]):
            frame.pts = None
            for each in resampler.resample(frame):
                if (count := count + each.samples) > MAX_MINUTES * 60 * rate:
                    raise TekneError(f"The recording is over {MAX_MINUTES} minutes.", "Send it in parts.")
                yield each
