"""Operators in ModelArts' form. Their workers import this package too, so it imports little."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from tamis._modelarts import archive, cache, calls, imports, stages
from tamis._modelarts.videos import FILE, Videos
from tamis._worker.contract import Fault, Home, Planner, Step

_GIVES: dict[str, Literal["fields", "verdict", "records"]] = {
    "Mapper": "fields",
    "BatchMapper": "fields",
    "Filter": "verdict",
    "BatchFilter": "verdict",
    "Generator": "records",
}
_LENGTH_HINT = "`process` must give one value for each row; is its `return` indented inside the loop over the rows?"


def home_of(folder: Path, store: cache.Cache, text_key: str, warn: Callable[[str], None]) -> Home:
    """Installs the operator's packages, and gives the workers that will import them."""
    packages = None
    if (folder / "dependency").is_dir():
        from tamis._modelarts.dependencies import Bundle

        packages = Bundle(folder / "dependency", store).install(warn)
    for stray in ("requirements.txt", "dependencies", "Dependency"):
        if (folder / stray).exists() and not (folder / "dependency").exists():
            warn(f"{stray} is not read: packages and their requirements.txt belong in dependency/")
    # Two uses of one operator share nothing, since its modules may keep what they make of `op_args`.
    name = f"{folder} {os.urandom(8).hex()}"
    return Home(name, partial(imports.enter, str(folder), str(packages or ""), text_key))


def steps(
    planner: Planner,
    path: str,
    op_args: dict[str, Any] | None = None,
    content_type: str | None = None,
    input_columns: list[str] | None = None,
    batch_size: int = 1024,
    timeout: float | None = None,
    resources: dict[str, object] | None = None,
) -> list[Step]:
    op_args, place = op_args or {}, Path(os.path.expanduser(path))

    def warn(message: str) -> None:
        planner.warn(f"{path}: {message}")

    try:
        for key in ("content_type", "input_columns"):
            if key in op_args:
                raise Fault(f"`op_args` must not hold `{key}`", "give it beside `op_args`")
        store = cache.Cache(cache.default_root())
        home = home_of(archive.folder_of(place, store, Path(planner.media_folder)), store, planner.text_key, warn)
        contents: stages.Contents = planner.ask(home, stages.contents)
    except Fault as fault:
        raise Fault(f"{path}: {fault.message}", fault.hint) from None
    except OSError as error:
        raise Fault(f"{path}: {error}") from None
    for message in contents.warnings + [f"{it}; ModelArts would refuse that" for it in contents.breaches]:
        warn(message)

    content_type = content_type or ("video" if "video" in contents.datasets else "text")
    if input_columns is None:
        text_column = "messages" if "sft" in contents.datasets else planner.text_key
        input_columns = [{"video": planner.video_key, "image": planner.image_key}.get(content_type, text_column)]
    keywords = {"content_type": content_type, "input_columns": input_columns}
    videos = Videos(planner.video_key) if content_type == "video" or "video" in contents.datasets else None
    name = re.sub(r"(?i)\.(tar(\.\w+)?|tgz)$", "", os.path.basename(os.path.abspath(place)))
    given = {key: value for key, value in (resources or {}).items() if value is not None}
    return [
        Step(
            name=f"{name}.{stage.name}",
            make=partial(calls.make, stage, op_args, keywords, planner.video_key, videos),
            takes="arrow" if stage.base.startswith("Batch") else "row",
            gives=_GIVES[stage.base],
            home=home,
            batch_size=batch_size,
            workers=stage.workers,
            timeout=timeout,
            media="paths",
            other_video_key=FILE if videos else None,
            makes_clips=stage.base == "Generator",
            fills_columns=True,
            length_hint=_LENGTH_HINT,
            resources={"num_proc": stage.workers and [1, stage.workers]} | given,
            on_device=stage.on_device,
            note=f"Python: ModelArts {stage.base}",
        )
        for stage in contents.stages
    ]
