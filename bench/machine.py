"""The machine that the benchmark runs on."""

import os
import platform
from pathlib import Path


def describe_machine() -> str:
    fields = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    cpu = {name.strip(): value.strip() for name, _, value in fields}
    features = cpu.get("flags", cpu.get("Features", "")).split()
    bfloat16 = "with" if {"avx512_bf16", "amx_bf16", "bf16"}.intersection(features) else "without"
    return (
        f"{cpu.get('model name', platform.machine())}, {len(os.sched_getaffinity(0))} cores, {bfloat16} bfloat16; "
        f"load {os.getloadavg()[0]:.1f} at the start"
    )


def separate_cores() -> list[int]:
    """The usable CPUs, with second hardware threads of a core last."""

    def is_second_thread(cpu: int) -> bool:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return path.exists() and path.read_text().replace("-", ",").split(",")[0].strip() != str(cpu)

    return sorted(sorted(os.sched_getaffinity(0)), key=is_second_thread)
