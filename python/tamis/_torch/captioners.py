"""Loads a captioner by its architecture."""

from . import devices
from .captioner import Captioner, exclusive_torch
from .chat import ChatCaptioner
from .video_blip import VideoBlipCaptioner

__all__ = ["Captioner", "load_captioner"]

_ARCHITECTURES: dict[str, type[VideoBlipCaptioner | ChatCaptioner]] = {
    "video_blip": VideoBlipCaptioner,
    "chat": ChatCaptioner,
}


def load_captioner(architecture: str, name: str, trust_remote_code: bool, threads: int, device: str) -> Captioner:
    """Load `name`, a hub id or a folder, as a `video_blip` or `chat` model whose calls use `threads` CPU threads."""
    with exclusive_torch(threads), devices.current(device):
        return _ARCHITECTURES[architecture](name, trust_remote_code, threads, device)
