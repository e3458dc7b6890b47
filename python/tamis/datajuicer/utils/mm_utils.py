"""The tokens that stand for media in a text."""


class SpecialTokens:
    image = "<__dj__image>"
    audio = "<__dj__audio>"
    video = "<__dj__video>"
    eoc = "<|__dj__eoc|>"


def get_special_tokens() -> dict[str, str]:
    return {name: getattr(SpecialTokens, name) for name in ("image", "audio", "video", "eoc")}


def remove_special_tokens(text: str) -> str:
    for token in get_special_tokens().values():
        text = text.replace(token, "").strip()
    return text
