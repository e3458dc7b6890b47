"""Hold a Ray cluster of one node on loopback, and print its address, until the input ends: ray_head.py CPUS"""

import os
import sys
from typing import Any
from unittest import mock

os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")


def start(cpus: int) -> Any:
    import ray

    # That server would ask the clouds' metadata services.
    with mock.patch("ray._private.node.Node.start_api_server"):
        return ray.init("local", num_cpus=cpus, include_dashboard=False, log_to_driver=False)


if __name__ == "__main__":
    print(start(int(sys.argv[1])).address_info["gcs_address"], flush=True)
    sys.stdin.read()
