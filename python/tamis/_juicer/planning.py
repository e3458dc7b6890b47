"""Makes an operator once in a worker, to find its mistakes and learn which steps it needs."""

import inspect
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tamis._juicer import bases, is_base, parameters, real, running
from tamis._worker.contract import RESOURCES, Fault, Home, Planner, Step
from tamis.datajuicer.utils.registry import is_stock

# Operators that were made for the check and wait for the run, so that this worker loads no model twice.
_tried: dict[uuid.UUID, Any] = {}


@dataclass(frozen=True)
class _Facts:
    name: str
    kind: str
    is_stock: bool
    is_batched: bool
    is_about_text: bool
    batch_size: int
    workers: int
    resources: dict[str, object]
    on_device: bool
    warnings: list[str]


@dataclass(frozen=True)
class _Maker:
    find: Callable[[], Any]
    params: Mapping[str, Any]
    columns: Mapping[str, str]
    token: uuid.UUID

    def __call__(self) -> Any:
        if self.token in _tried:
            return _tried.pop(self.token)
        found = self.find()
        if not isinstance(found, type):
            if self.params:
                raise Fault("an operator that is made already takes no parameters", "give them to its class")
            return found
        _kind(found)
        # The engine lists a failed row, where the operator would drop its whole batch.
        given = {**parameters.checked(found, self.params), "skip_op_error": False}
        takes_any = inspect.getfullargspec(found.__init__).varkw  # type: ignore[misc]
        return found(**{**self.columns, **given} if takes_any else {name: given[name] for name in self.params})

    def examine(self) -> _Facts:
        with real.listening() as warnings:
            operator = _tried[self.token] = self()
        _require_runnable(operator)
        cls = type(operator)
        source = inspect.getsource(inspect.getmodule(cls) or cls) if is_stock(cls) else ""
        is_about_text = "self.text_key" in source and not any(word in source for word in ("video", "image", "audio"))
        # Data-Juicer's other batched operators loop over rows that are slow enough to be shared out one by one.
        is_slow = is_stock(cls) and not is_about_text and not operator.use_cuda() and "batch_size" not in self.params
        return _Facts(
            name=cls._name or cls.__name__,
            kind=_kind(cls),
            is_stock=is_stock(cls),
            is_batched=bool(operator.is_batched_op()),
            is_about_text=is_about_text,
            batch_size=1 if is_slow else operator.batch_size,
            workers=operator.runtime_np(),
            # Those among its parameters the engine has read, where `num_proc` may be a range.
            resources={key: getattr(operator, key, None) for key in RESOURCES if key not in self.params},
            on_device=operator.accelerator == "cuda",
            warnings=warnings,
        )


def _require_runnable(operator: Any) -> None:
    cls, size = type(operator), operator.batch_size
    if not isinstance(size, int) or size < 1:
        raise Fault(f"`batch_size` takes a whole number from 1, not {size!r}")
    defined = {name for base in cls.__mro__ if not is_base(base) for name in vars(base)}
    for method in () if operator.is_batched_op() else ("compute_stats", "process"):
        if f"{method}_batched" in defined and f"{method}_single" not in defined:
            message = f"`{cls.__name__}` has only `{method}_batched`, but is not marked as batched"
            raise Fault(message, f"set `_batched_op = True` in the class, or define `{method}_single`")


def _kind(cls: Any) -> str:
    """Which of the bases it has, ours or Data-Juicer's."""
    name = getattr(cls, "_name", "") or cls.__name__
    kinds = [kind for kind in bases(cls) if kind != "OP"]
    if "Pipeline" in kinds or "default" not in getattr(cls, "_supported_exec_modes", ["default"]):
        hint = "use `document_deduplicator`, `document_minhash_deduplicator` or their like"
        raise Fault(f"`{name}` runs only on Ray", hint if "Deduplicator" in kinds else "remove it")
    if not kinds:
        raise Fault(f"`{name}` is not an operator", "derive it from `Mapper`, `Filter` or another of the bases")
    return kinds[0]


def steps(planner: Planner, home: Home, find: Callable[[], Any], params: Mapping[str, Any]) -> list[Step]:
    columns = {key: getattr(planner, key) for key in ("text_key", "video_key", "image_key", "audio_key")}
    make = _Maker(find, params, columns, uuid.uuid4())
    facts: _Facts = planner.ask(home, make.examine)
    for warning in facts.warnings:
        planner.warn(f"{facts.name}: {warning}")
    common = Step(
        name=facts.name,
        make=partial(running.Mapping, make),
        takes="rows" if facts.is_batched else "row",
        gives="batch" if facts.is_batched else "record",
        home=home,
        batch_size=facts.batch_size,
        workers=facts.workers,
        resources={key: params[key] for key in RESOURCES[:-1] if key in params} | facts.resources,
        on_device=facts.on_device,
        # No file is written of a clip for an operator that would not look at it.
        media="clips" if facts.is_about_text else "paths",
        note="Python, py-data-juicer" if facts.is_stock else "Python",
    )
    whole = replace(common, takes="rows", gives="batch", batch_size=1024, workers=1, holds_rows=True, media="paths")
    whole = replace(whole, make=partial(running.Whole, make, facts.kind), note=f"{common.note}, holds all rows")
    match facts.kind:
        case "Filter":
            return [
                replace(common, make=partial(running.Filtering, make, facts.name in planner.earlier), gives="record")
            ]
        case "Deduplicator":
            return [replace(common, make=partial(running.Hashing, make), note=f"{common.note}, hashes"), whole]
        case "Selector" | "Grouper":
            return [whole]
        case "Aggregator":
            return [replace(common, make=partial(running.Aggregating, make), takes="row", gives="record")]
    return [common]
