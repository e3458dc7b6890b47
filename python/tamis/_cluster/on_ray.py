"""Stages as actor pools of Ray Data."""

import logging
from collections.abc import Generator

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

    def _through(self, stages: list[Stage], tokens: list[bytes]) -> Generator[list[bytes], None, None]:
        data = ray.data.from_arrow([pa.table({"tokens": [[token]]}) for token in tokens])
        for stage in stages:
            data.context.enable_progress_bars = data.context.print_on_execution_start = False
            # The other kind keeps actors of its own, for which a full cluster has no room.
            data.context.shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED
            pool = ray.data.ActorPoolStrategy(
                min_size=stage["least"] if len(stages) > 1 else stage["usual"],
                initial_size=stage["usual"],
                max_size=stage["most"],
                max_tasks_in_flight_per_actor=1 + (len(tokens) >= _MANY * stage["usual"]),
            )
            data = data.map_batches(
                Tamis,
                fn_constructor_args=(self._kit, stage),
                batch_size=None,
                batch_format="pyarrow",
                compute=pool,
                **ray_cluster.options(stage),
            )
            if stage["scatters"]:
                # Each pool leaves its cores to what follows.
                buckets = data.materialize().groupby("bucket").map_groups(_together, batch_format="pyarrow")
                buckets = buckets.materialize()
                data = buckets.repartition(buckets.count()).materialize()
        for batch in data.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield [token for [token] in batch["tokens"].to_pylist()]
