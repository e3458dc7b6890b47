"""How each form of Python operator describes itself to the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

RESOURCES = ("num_cpus", "num_gpus", "memory", "num_proc")


@dataclass(frozen=True)
class Home:
    """A set of worker processes. Steps whose homes have one name share them."""

    name: str = ""
    # Runs first in each new process, before anything of the user's is unpickled.
    prepare: Callable[[], object] | None = field(default=None, compare=False)
    # The steps run in the engine's own process, one call at a time, and are not pickled.
    in_process: bool = False
    # Its steps with one worker share that, where each would otherwise have its own.
    single: bool = False


@dataclass(frozen=True)
class Step:
    """One step of a plan.

    `make` is called once in each worker that serves the step, and returns what is then called with `takes`:

    - `row`: one record. It returns one result.
    - `rows`: a list of records. It returns a sequence with a result for each.
    - `arrow`: a dict of `pyarrow.Array` by column. It returns the same, or an array of verdicts.

    A result is a `Drop`, or what `gives` says:

    - `record`: the record that goes on in its place. `None` drops the row.
    - `fields`: a dict of fields, each of which replaces the one of its name or is appended.
    - `verdict`: whether the row is kept.
    - `records`: an iterable of the records that it gives way to, or `None`. An exception among them is listed
      as a failure of the row, and the others go on.
    - `batch`: not a result for each row, but any number of records for all of them: a list or an Arrow table.

    To give back the very record that came in is to edit it in place. The steps are made in their order.

    A call for a batch may give `fields` by column, as a dict of arrays or lists.

    What `make` returns may have `flush()`, which gives an iterable of the records that it held back, or of `Drop`,
    `Held` and exceptions, and `close()`, which is called after the last record of a run that did not break.
    """

    name: str
    make: Callable[[], Callable[[Any], Any]]
    takes: Literal["row", "rows", "arrow"]
    gives: Literal["record", "fields", "verdict", "records", "batch"]
    home: Home = Home()
    # The most records in one call for a batch.
    batch_size: int = 1024
    # The most workers that serve it. With 1, that worker gets every row in order.
    workers: int | None = None
    # It keeps records between calls, so the loss of its worker stops the run.
    holds_rows: bool = False
    # It may print, or share state with other such steps, so that their order shows. Implies one worker.
    shares_state: bool = False
    # Although it has one worker, what it gives for a row does not depend on earlier rows.
    keeps_nothing: bool = False
    # Seconds for one call; by default the run's limit.
    timeout: float | None = None
    # Whether media are `tamis.Clip` objects, or paths of local files. Either is a reference again if it comes back.
    media: Literal["clips", "paths"] = "clips"
    # A relative path that it gives in a media column, of a file in its working folder, is made to name that file.
    resolves_paths: bool = True
    # The video column of a row that lacks the run's.
    other_video_key: str | None = None
    # A path or a clip in the video column of a record that it gives makes that record a clip of the row.
    makes_clips: bool = False
    # A record has every field that its neighbours and earlier records have, as `None` where it lacks one.
    fills_columns: bool = False
    # The likely cause when a batch gives too few or too many results.
    length_hint: str | None = None
    # What each of its workers on a cluster needs, under the keys of `RESOURCES`.
    resources: Mapping[str, object] = field(default_factory=dict)
    # On a cluster that has GPUs or NPUs, its workers get one.
    on_device: bool = False
    # What `tamis check` says of it.
    note: str = "Python"


@dataclass(frozen=True)
class Drop:
    """Drops the row. `fields` are set on it first, so that its statistics are listed with it."""

    reason: str
    fields: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Held:
    """A record or a `Drop` from `flush()`, which belongs to a row that a `batch` step with `holds_rows` was given."""

    # Among all the rows that the step was given, from 0.
    place: int
    result: Any


class Fault(BaseException):
    """A mistake in the operator and not in one row. It stops the run, or the check, and nothing is tried again."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint


@dataclass(frozen=True)
class Planner:
    """What a function that makes steps is given first, while the plan is checked."""

    text_key: str
    video_key: str
    image_key: str
    audio_key: str
    video_token: str
    image_token: str
    audio_token: str
    chunk_end_token: str
    # A temporary folder. What is written there, and named in a record, goes beside the export with its row.
    media_folder: str
    # The names of the plan's steps so far.
    earlier: tuple[str, ...]
    # Shows the user a warning.
    warn: Callable[[str], None]
    # Calls a function in one of the home's workers and returns its result. An exception or a crash is a `Fault`.
    ask: Callable[[Home, Callable[[], Any]], Any]
