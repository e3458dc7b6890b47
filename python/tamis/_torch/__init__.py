"""Models that run on PyTorch and transformers. The engine imports this package only when a recipe needs it."""

import os

# Read once, when transformers and the hub's client are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Otherwise, loading pickled weights from the hub asks a service there to convert them and open a pull request.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")

from .captioner import Captioner, exclusive_torch
from .chat import ChatCaptioner
from .video_blip import VideoBlipCaptioner

__all__ = ["Captioner", "load_captioner"]

_ARCHITECTURES: dict[str, type[VideoBlipCaptioner | ChatCaptioner]] = {
    "video_blip": VideoBlipCaptioner,
    "chat": ChatCaptioner,
}


def load_captioner(architecture: str, name: str, trust_remote_code: bool, threads: int) -> Captioner:
    """Load `name`, a hub id or a folder, as a `video_blip` or `chat` model whose calls use `threads` CPU threads."""
    with exclusive_torch(threads):
        return _ARCHITECTURES[architecture](name, trust_remote_code, threads)
