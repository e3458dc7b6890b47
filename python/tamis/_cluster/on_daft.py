"""Stages as functions of Daft: classes on Ray, and coroutines that wait for workers on its native runner."""

import asyncio
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, suppress
from typing import Any
from uuid import uuid4

import daft
from daft import DataType, col
from daft.exceptions import DaftCoreException
from daft.internal.gpu import cuda_visible_devices

from tamis._cluster.engine import Engine, Resources, Stage
from tamis._cluster.kit import Kit
from tamis._cluster.worker import Pool, Worker
from tamis._worker.contract import Fault

_RESULTS = DataType.list(DataType.struct({"bucket": DataType.int64(), "token": DataType.binary()}))


class Tamis:
    def __init__(self, kit: Kit, stage: Stage) -> None:
        self._worker = Worker(kit, stage)

    @daft.method.batch(return_dtype=_RESULTS, batch_size=1)  # type: ignore[untyped-decorator]
    def perform(self, units: daft.Series) -> list[Any]:
        return [_named(self._worker.perform(unit)) for unit in units.to_pylist()]


# By name, since Daft wants to be able to pickle a function's arguments.
_pools: dict[str, Pool] = {}


async def tamis(units: daft.Series, pool: str) -> list[Any]:
    return [_named(await asyncio.wrap_future(_pools[pool].submit(unit))) for unit in units.to_pylist()]


def _named(result: list[tuple[int, bytes]]) -> list[dict[str, Any]]:
    return [{"bucket": bucket, "token": token} for bucket, token in result]


class OnDaft(Engine):
    def __init__(self, kit: Kit, address: str | None) -> None:
        os.environ.setdefault("DAFT_PROGRESS_BAR", "0")
        if not (address or "ray" in sys.modules or {"RAY_JOB_ID", "DAFT_RUNNER"} & os.environ.keys()):
            # Left to choose, Daft imports Ray only to find it unused. This raises if a runner has been chosen.
            with suppress(DaftCoreException):
                daft.set_runner_native()
        self._kit, self._ray = kit, None
        if address or daft.get_or_infer_runner_type() == "ray":
            from tamis._cluster import ray_cluster

            ray_cluster.join(address)
            self._ray = ray_cluster
            if daft.set_runner_ray(noop_if_initialized=True).name != "ray":
                raise Fault("Daft already uses its native runner in this process", "leave out `ray_address`")

    def nodes(self) -> list[Resources]:
        if self._ray:
            return list(self._ray.nodes())
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        # The native runner does not share GPUs out, so a worker uses all.
        return [Resources(cpus=len(os.sched_getaffinity(0)), gpus=min(len(cuda_visible_devices()), 1), memory=memory)]

    def _through(self, stages: list[Stage], tokens: list[bytes]) -> Generator[list[bytes], None, None]:
        # Otherwise one long unit would hold back every later result, and any error.
        with daft.execution_config_ctx(maintain_order=False), ExitStack() as pools:
            for batch in self._query(stages, tokens, pools).to_arrow_iter(results_buffer_size=None):
                yield [token for [token] in batch["tokens"].to_pylist()]

    def _performed(self, stage: Stage, pools: ExitStack) -> Any:
        if self._ray:
            # The actor of a lost node would wait for ever for room to start again.
            options = {**self._ray.options(stage), "max_restarts": 0, "max_task_retries": 0}
            needs = {"cpus": options.pop("num_cpus", None), "gpus": options.pop("num_gpus", 0), "ray_options": options}
            actors: Any = daft.cls(Tamis, max_concurrency=stage["usual"], use_process=True, **needs)
            return actors(self._kit, stage).perform(col("tokens"))
        # An actor here would be one more process for each worker, which imports Daft only to pass tokens on.
        name = uuid4().hex
        _pools[name] = Pool(self._kit, stage)
        pools.callback(lambda: _pools.pop(name).close())
        how: dict[str, Any] = {"batch_size": 1, "max_concurrency": stage["usual"], "use_process": False}
        return daft.func.batch(return_dtype=_RESULTS, **how)(tamis)(col("tokens"), name)

    def _query(self, stages: list[Stage], tokens: list[bytes], pools: ExitStack) -> Any:
        frame = daft.from_pydict({"tokens": [[token] for token in tokens]})
        for stage in stages:
            frame = frame.into_partitions(len(tokens)) if self._ray else frame.into_batches(1)
            frame = frame.select(self._performed(stage, pools).alias("it")).explode("it")
            if stage["scatters"]:
                pieces = frame.select(col("it").unnest()).collect()
                frame = pieces.groupby("bucket").agg(col("token").list_agg().alias("tokens")).collect()
            else:
                frame = frame.select(daft.functions.to_list(col("it")["token"]).alias("tokens"))
        return frame
