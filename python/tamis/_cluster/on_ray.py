"""Stages as actor pools of Ray Data."""

import logging
from collections.abc import Generator
from typing import Any
from uuid import UUID, uuid4

import pyarrow as pa
import ray.data
from ray.data.context import ShuffleStrategy

from tamis._cluster import ray_cluster
from tamis._cluster.engine import Engine, Resources, Stage
from tamis._cluster.kit import Kit
from tamis._cluster.worker import Worker

# With this many units for each worker, one more may wait in its queue without leaving others idle at the end.
_MANY = 16


class Tamis:
    def __init__(self, kit: Kit, stage: Stage) -> None:
        self._worker = Worker(kit, stage)

    def __call__(self, batch: pa.Table) -> pa.Table:
        results = [result for tokens in batch["tokens"].to_pylist() for result in self._worker.perform(tokens)]
        return pa.table({"bucket": [bucket for bucket, _ in results], "tokens": [[token] for _, token in results]})


# That of the stage which this process last had a task of.
_latest: dict[UUID, Tamis] = {}


def tamis(batch: pa.Table, name: UUID, kit: Kit, stage: Stage) -> pa.Table:
    if name not in _latest:
        _latest.clear()
        _latest[name] = Tamis(kit, stage)
    return _latest[name](batch)


def _together(bucket: pa.Table) -> pa.Table:
    return pa.table({"tokens": [[token for [token] in bucket["tokens"].to_pylist()]]})


class OnRay(Engine):
    def __init__(self, kit: Kit, address: str | None) -> None:
        if not ray.is_initialized():
            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        ray_cluster.join(address)
        self._kit = kit

    def nodes(self) -> list[Resources]:
        return ray_cluster.nodes()

    def _after(self, data: Any, stage: Stage, units: int, is_alone: bool) -> Any:
        how = {"batch_size": 1, "batch_format": "pyarrow", **ray_cluster.options(stage)}
        # An actor takes seconds to start, whereas tasks use the processes that are there.
        if not stage["is_costly"]:
            tasks = ray.data.TaskPoolStrategy(stage["most"])
            return data.map_batches(tamis, fn_args=(uuid4(), self._kit, stage), compute=tasks, **how)
        pool = ray.data.ActorPoolStrategy(
            min_size=stage["usual" if is_alone else "least"],
            initial_size=stage["usual"],
            max_size=stage["most"],
            max_tasks_in_flight_per_actor=1 + (units >= _MANY * stage["usual"]),
        )
        return data.map_batches(Tamis, fn_constructor_args=(self._kit, stage), compute=pool, **how)

    def _through(self, stages: list[Stage], tokens: list[bytes]) -> Generator[list[bytes], None, None]:
        data = ray.data.from_arrow([pa.table({"tokens": [[token]]}) for token in tokens])
        data.context.enable_progress_bars = data.context.print_on_execution_start = False
        # The other kind keeps actors of its own, for which a full cluster has no room.
        data.context.shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED
        for stage in stages:
            data = self._after(data, stage, len(tokens), len(stages) == 1)
            if stage["scatters"]:
                buckets = data.groupby("bucket").map_groups(_together, batch_format="pyarrow").materialize()
                data = buckets.repartition(buckets.count()).materialize()
        for batch in data.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield [token for [token] in batch["tokens"].to_pylist()]
