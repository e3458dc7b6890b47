"""What the driver asks of Ray Data and of Daft."""

import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing, suppress
from typing import TypedDict

# How soon the driver notices an interruption.
_PATIENCE = 0.2
_SECONDS_TO_STOP = 30


class Resources(TypedDict):
    cpus: float
    gpus: float
    memory: float


class Stage(Resources):
    """A pool of workers, each of which has those resources."""

    name: str
    assignment: bytes
    # It gives a token for each bucket, and the next stage takes those of one bucket together.
    scatters: bool
    # Its steps may take long to load.
    is_costly: bool
    least: int
    usual: int
    most: int


class Engine(ABC):
    @abstractmethod
    def nodes(self) -> list[Resources]:
        """What each node that is alive has."""

    @abstractmethod
    def _through(self, stages: list[Stage], tokens: list[bytes]) -> Generator[list[bytes], None, None]:
        """The tokens that come out of the last stage, as they come."""

    def start(self, stages: list[Stage], tokens: list[bytes]) -> None:
        self._results = results = queue.SimpleQueue[list[bytes] | BaseException | None]()
        self._stopped = stopped = threading.Event()

        def run() -> None:
            try:
                with closing(self._through(stages, tokens)) as batches:
                    for batch in batches:
                        results.put(batch)
                        if stopped.is_set():
                            break
                results.put(None)
            except BaseException as error:
                results.put(error)

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def results(self) -> list[bytes] | None:
        """Those that come soon, which may be none. `None` after the last."""
        with suppress(queue.Empty):
            if isinstance(found := self._results.get(timeout=_PATIENCE), BaseException):
                # The engines put whole tracebacks in their messages.
                lines = [line for line in str(found).splitlines() if line.strip()] or [""]
                raise RuntimeError(next((it for it in reversed(lines) if "Error: " in it), lines[0]).strip())
            return found
        return []

    def stop(self) -> None:
        """Ends the work with its next result. A thread that is left in Daft would crash the interpreter's exit."""
        self._stopped.set()
        self._thread.join(_SECONDS_TO_STOP)
