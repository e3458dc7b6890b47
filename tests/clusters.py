"""A Ray cluster of a head and two worker nodes on loopback, and the ways to run a job."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass

import pytest

os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0", DO_NOT_TRACK="1")


def on(*usual, slow=()):
    """Runs a test with each of these executors. A start on Ray takes ten seconds or more."""
    kinds = [*usual, *(pytest.param(kind, marks=pytest.mark.slow) for kind in slow)]
    return pytest.mark.parametrize("executor", kinds, indirect=True)


@dataclass
class Cluster:
    process: subprocess.Popen
    address: str

    def ask(self, deed):
        print(deed, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"


@pytest.fixture(scope="session")
def cluster():
    """Each worker node has one core and one GPU in name, and does not share the tests' working folder."""
    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # At their usual priority, its workers would starve beside other tests.
        variables = os.environ | {"RAY_TMPDIR": folder, "RAY_worker_niceness": "0"}
        with subprocess.Popen([sys.executable, __file__], cwd=folder, env=variables, **pipes) as process:
            yield Cluster(process, json.loads(process.stdout.readline()))


@pytest.fixture
def executor(request):
    """The keys of a job that runs there; on Ray, unless the test asks for `daft` or `daft on ray`."""
    kind = getattr(request, "param", "ray")
    address = {} if kind == "daft" else {"ray_address": request.getfixturevalue("cluster").address}
    return {"executor_type": kind.split()[0], **address}


def main():
    from ray.cluster_utils import Cluster
    from tamis._cluster.ray_cluster import without_api_server

    answers, sys.stdout = sys.stdout, sys.stderr
    small = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    # A lost node is noticed within seconds.
    health = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000, "health_check_failure_threshold": 5}
    with without_api_server():
        cluster = Cluster(
            True, head_node_args={"num_cpus": 0, "include_dashboard": False, "_system_config": health, **small}
        )
    nodes = [cluster.add_node(num_cpus=1, num_gpus=1, **small) for _ in range(2)]
    print(json.dumps(cluster.address), file=answers, flush=True)
    for deed in sys.stdin:
        if deed == "kill a node\n":
            cluster.remove_node(nodes.pop(), allow_graceful=False)
        else:
            nodes.append(cluster.add_node(num_cpus=1, num_gpus=1, **small))
        print("done", file=answers, flush=True)
    cluster.shutdown()


if __name__ == "__main__":
    main()
