"""OpenAI's Whisper in whisper.cpp's format, converted from its safetensors, and speech to give it."""

import json
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
from filelock import FileLock
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

from tekne.features.media.audio import as_ogg_opus
from tests.support.command import require_program

_SHAPE = """vocab_size max_source_positions d_model encoder_attention_heads encoder_layers max_target_positions d_model
    decoder_attention_heads decoder_layers num_mel_bins"""
_NAMES = {
    r"^model\.": "",
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    r"embed_positions\.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"decoder\.layer_norm": "decoder.ln",
}


def whisper_model(size="base"):
    source = Path(
        snapshot_download(f"openai/whisper-{size}", allow_patterns=["*config.json", "vocab.json", "*.safetensors"])
    )
    path = Path.home() / ".cache" / "tekne-tests" / f"ggml-{size}.bin"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            path.with_suffix(".part").write_bytes(b"".join(_converted(source)))
            path.with_suffix(".part").rename(path)
    return path


def speech(text, voice="en-us"):
    command = [require_program("espeak-ng"), "-v", voice, "--stdout", text]
    return as_ogg_opus(subprocess.check_output(command))


def _converted(source):
    config, vocabulary = (json.loads((source / name).read_bytes()) for name in ("config.json", "vocab.json"))
    yield struct.pack("12i", 0x67676D6C, *(config[name] for name in _SHAPE.split()), 1)
    filters = _mel_filters(config["num_mel_bins"])
    yield struct.pack("2i", *filters.shape) + filters.tobytes()
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    byte_of = {chr(byte): byte for byte in shown} | {chr(256 + at): byte for at, byte in enumerate(hidden)}
    yield struct.pack("i", len(vocabulary))
    for token in sorted(vocabulary, key=vocabulary.get):
        yield struct.pack("i", len(token)) + bytes(byte_of[each] for each in token)
    for name, tensor in load_file(source / "model.safetensors").items():
        for old, new in _NAMES.items():
            name = re.sub(old, new, name)
        is_half = tensor.ndim > 1 and "positional" not in name
        tensor = tensor.reshape(-1, 1) if re.search(r"conv\d\.bias", name) else tensor
        yield struct.pack(f"{3 + tensor.ndim}i", tensor.ndim, len(name), is_half, *tensor.shape[::-1]) + name.encode()
        yield tensor.astype(np.float16 if is_half else np.float32).tobytes()


def _mel_filters(count):
    """Slaney's scale, which is linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, count + 2)
    edges, bins = (
        np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))[:, None],
        np.linspace(0, 8000, 201),
    )
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    slopes = np.minimum((bins - low) / (middle - low), (high - bins) / (high - middle))
    return (np.maximum(0, slopes) * 2 / (high - low)).astype(np.float32)
