"""Hold a Ray cluster of one node on loopback, and print its address, until the input ends: ray_head.py CPUS"""

import os
import sys

os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")


def main(cpus: str) -> None:
    import ray
    from tamis._cluster.ray_cluster import without_api_server

    with without_api_server():
        context = ray.init("local", num_cpus=int(cpus), include_dashboard=False, log_to_driver=False)
    print(context.address_info["gcs_address"], flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
