"""Joins a Ray cluster, or starts one on this machine."""

import logging
import os
import socket
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import ray

from tamis._cluster.engine import Resources
from tamis._worker.contract import Fault

_SECONDS_TO_ANSWER = 10
_HINT = "start one with `ray start --head`, or leave out `ray_address` to run on this machine"


def without_api_server() -> AbstractContextManager[Any]:
    """Even with no dashboard and no usage statistics, a head's API server asks the clouds' metadata services."""
    return mock.patch("ray._private.node.Node.start_api_server")


def _init(address: str | None) -> None:
    quiet: dict[str, Any] = {"logging_level": logging.ERROR}
    try:
        ray.init(address or "auto", **quiet)
    except ConnectionError:
        if address or os.environ.get("RAY_ADDRESS"):
            raise
        # This keeps it, and the processes that it starts, on the loopback address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        with without_api_server(), mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
            ray.init("local", include_dashboard=False, **quiet)


def join(address: str | None) -> None:
    """A process that has joined one stays in that."""
    if ray.is_initialized():
        return
    joined = Future[None]()

    def run() -> None:
        try:
            host, _, port = (address or "").rpartition("://")[2].rpartition(":")
            # Ray would try for many minutes.
            if host:
                socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_ANSWER).close()
            _init(address)
            joined.set_result(None)
        except (OSError, ValueError, RuntimeError) as error:
            joined.set_exception(Fault(f"cannot reach the Ray cluster `{address or 'auto'}`: {error}", _HINT))
        except BaseException as error:
            joined.set_exception(error)
        # Ray's processes end with the thread that started them.
        threading.Event().wait()

    threading.Thread(target=run, daemon=True).start()
    joined.result()


def _totals() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _device() -> str:
    return "GPU" if any(node.get("GPU") for node in _totals()) else "NPU"


def nodes() -> list[Resources]:
    device = _device()
    return [Resources(cpus=it.get("CPU", 0), gpus=it.get(device, 0), memory=it.get("memory", 0)) for it in _totals()]


def options(each: Resources) -> dict[str, Any]:
    """Those of an actor with these resources."""
    device = {"num_gpus": each["gpus"]} if _device() == "GPU" else {"resources": {"NPU": each["gpus"]}}
    return {"num_cpus": each["cpus"], **(device if each["gpus"] else {})} | (
        {"memory": int(each["memory"])} if each["memory"] else {}
    )
