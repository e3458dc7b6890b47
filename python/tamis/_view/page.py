"""The page as one file, which may load nothing but answers from its own server."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import Any

_HERE = Path(__file__).parent
_STYLES = ("uplot/uPlot.min.css", *(f"static/{name}.css" for name in ("page", "funnel", "rows", "thresholds")))
_SCRIPTS = tuple(f"static/{name}.js" for name in ("common", "cards", "histogram", "thresholds", "gallery", "main"))


def _text(*names: str) -> str:
    return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)


def page(snapshot: dict[str, Any] | None = None) -> str:
    """With a `snapshot` of answers, it needs no server."""
    script = f"/* uPlot\n{_text('uplot/LICENSE')}*/\n{_text('uplot/uPlot.iife.min.js', *_SCRIPTS)}"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data: blob:"
    return Template(_text("static/page.html")).substitute(
        policy=policy if snapshot else f"{policy}; media-src blob:; connect-src 'self'",
        style=_text(*_STYLES),
        snapshot=json.dumps(snapshot).replace("<", "\\u003c"),
        script=script,
    )
