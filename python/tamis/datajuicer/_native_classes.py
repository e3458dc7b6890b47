"""Makes a class for each of the registry's mappers and filters."""

import sys
from inspect import Parameter, Signature
from types import ModuleType, new_class
from typing import Any

from tamis._api.registry import entries
from tamis.datajuicer._direct import Native, NativeFilter, NativeMapper
from tamis.datajuicer.ops.base_op import OPERATORS

_BASES = {"filter": NativeFilter, "mapper": NativeMapper}
_CAPITALS = ("nsfw", "vlm")
# Where the Python forms differ from a recipe.
_PRESETS = {"explode": False, "text_update_strategy": "rewrite"}

_FRAMES = "frame_field frame_sampling_method frame_num"
_CLIPS = "keep_original_sample save_dir video_backend ffmpeg_extra_args output_format save_field"
_CAPTIONS = "caption_num keep_candidate_mode keep_original_sample prompt prompt_key"
_LEGACY = "legacy_split_by_text_token"
# The arguments that Data-Juicer takes by position. Other operators take none.
_POSITIONS = {
    "video_aesthetics_filter": f"hf_scorer_model trust_remote_code min_score max_score {_FRAMES} any_or_all "
    "reduce_mode",
    "video_captioning_from_video_mapper": f"hf_video_blip trust_remote_code {_CAPTIONS} {_FRAMES} horizontal_flip "
    f"vertical_flip text_update_strategy caption_field {_LEGACY}",
    "video_captioning_from_vlm_mapper": f"hf_model enable_vllm {_CAPTIONS} system_prompt model_params sampling_params",
    "video_duration_filter": "min_duration max_duration any_or_all video_backend",
    "video_extract_frames_mapper": "frame_sampling_method output_format frame_num duration frame_dir frame_key "
    f"frame_field {_LEGACY} video_backend",
    "video_motion_score_filter": "min_score max_score frame_field sampling_fps original_fps size max_size divisible "
    "relative any_or_all if_output_optical_flow optical_flow_key",
    "video_nsfw_filter": f"hf_nsfw_model trust_remote_code min_score max_score {_FRAMES} reduce_mode any_or_all "
    "video_backend",
    "video_resolution_filter": "min_width max_width min_height max_height any_or_all",
    "video_split_by_duration_mapper": f"split_duration overlap_duration min_last_split_duration {_CLIPS} {_LEGACY}",
    "video_split_by_key_frame_mapper": f"{_CLIPS} {_LEGACY}",
    "video_split_by_scene_mapper": "detector threshold min_scene_len show_progress save_dir save_field "
    "ffmpeg_extra_args output_format",
}


def _class(name: str, kind: str) -> type[Native]:
    entry = entries()[name]
    base, parameters = _BASES[kind], dict(entry.signature().parameters)
    presets = {key: value for key, value in _PRESETS.items() if key in parameters}
    parameters |= {key: parameters[key].replace(default=value) for key, value in presets.items()}
    defaults = {key: it.default for key, it in parameters.items() if key not in base._options() or key == "prompt_key"}
    first = [
        parameters.pop(key).replace(kind=Parameter.POSITIONAL_OR_KEYWORD) for key in _POSITIONS.get(name, "").split()
    ]
    namespace = defaults | {
        "__module__": f"tamis.datajuicer.ops.{kind}",
        "__doc__": entry.doc(),
        "_signature": Signature([*first, *parameters.values()]),
        "_presets": presets,
        "_native_name": name,
        # Callers choose by this between a row and a batch, and both are taken.
        "_batched_op": kind == "mapper" and name != "video_split_by_scene_mapper",
    }
    title = "".join(word.upper() if word in _CAPITALS else word.title() for word in name.split("_"))
    return OPERATORS.register_module(name, new_class(title, (base,), exec_body=lambda body: body.update(namespace)))


def publish(namespace: dict[str, Any], kind: str) -> list[str]:
    """Puts the classes of one kind in their module, and returns their names."""
    classes = [_class(name, kind) for name in entries() if name.endswith(f"_{kind}")]
    for cls in classes:
        # Data-Juicer also has a module for each.
        module = ModuleType(f"{cls.__module__}.{cls._name}")
        vars(module).update({cls.__name__: cls, "OP_NAME": cls._name})
        namespace[cls.__name__], namespace[cls._name], sys.modules[module.__name__] = cls, module, module
    return [cls.__name__ for cls in classes]


def missing(module: str, name: str) -> Exception:
    """`from … import` would replace the message of an `AttributeError` with its own."""
    if not name.endswith(("Filter", "Mapper", "Deduplicator", "Selector", "Grouper", "Aggregator")):
        return AttributeError(f"module {module!r} has no attribute {name!r}")
    hint = "import it from `data_juicer`, or name it in a recipe; either needs Tamis's `datajuicer` extra"
    return ImportError(f"`{name}` is not a native operator; {hint}")
