"""A crash or a hang in native code costs one row."""

import json
import os
import subprocess

import pytest
from jobs import Job
from videos import make_video

# Reading a file with one of these words in its name does what a fault in a demuxer would.
FAULTS = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ssize_t read(int file, void *bytes, size_t count) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    const char *name = readlink(link, path, sizeof path - 1) > 0 && strrchr(path, '/') ? strrchr(path, '/') : "";
    if (strstr(name, "SEGV")) raise(SIGSEGV);
    if (strstr(name, "ABORT")) abort();
    if (strstr(name, "KILL")) raise(SIGKILL);
    if (strstr(name, "ONCE") && unlink("once") == 0) raise(SIGSEGV);
    while (strstr(name, "HANG")) pause();
    return ((ssize_t (*)(int, void *, size_t))dlsym(RTLD_NEXT, "read"))(file, bytes, count);
}
"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, "-xc", "-", "-ldl"], input=FAULTS, text=True, check=True)
    return os.environ | {"LD_PRELOAD": str(library)}


def job_with(names, tmp_path, export="out/a.jsonl", **keys):
    video = make_video(tmp_path / "in/0.mp4", [30, 30]).read_bytes()
    for name in [*"123456", *names]:
        (tmp_path / f"in/{name}.mp4").write_bytes(video)
    process = ["video_split_by_scene_mapper", "video_motion_score_filter"]
    return Job(tmp_path, {"dataset_path": "in", "export_path": export, "process": process, **keys})


def failures(job):
    rejects = map(json.loads, (job.folder / "work/rejects.jsonl").read_text().splitlines())
    return {os.path.basename(it["source"]): it["reason"] for it in rejects if it["status"] == "failed"}


@pytest.mark.parametrize("export", ["out/a.jsonl", "out/a.parquet"])
def test_each_crash_costs_its_row(faulty, tmp_path, export):
    job = job_with(["2-SEGV", "2-ABORT", "5-KILL", "4-ONCE"], tmp_path, export)
    (tmp_path / "once").touch()
    job.run("--restart", status=3, env=faulty)
    assert failures(job) == {
        f"{name}.mp4": f"it crashed the process ({sign}), also when tried alone"
        for name, sign in [("2-ABORT", "SIGABRT"), ("2-SEGV", "SIGSEGV"), ("5-KILL", "SIGKILL")]
    }
    assert job.summary["rows_out"] == len(list(tmp_path.glob("out/*.clips/*"))) == 16


def test_a_hang_costs_its_row(faulty, tmp_path):
    job = job_with(["3-HANG"], tmp_path, media_timeout=3)
    job.run(status=3, env=faulty)
    assert list(failures(job)) == ["3-HANG.mp4"] and "raise `media_timeout`" in failures(job)["3-HANG.mp4"]
    assert job.summary["rows_out"] == 14


def test_a_crash_that_is_no_rows_ends_the_run(faulty, tmp_path):
    (tmp_path / "SEGV.jsonl").write_text("{}\n")
    Job(tmp_path, {"dataset_path": "SEGV.jsonl", "export_path": "out/a.jsonl", "process": []}).run(
        status=-11, env=faulty
    )
