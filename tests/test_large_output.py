"""After tens of megabytes without a checkpoint, a file is written straight to the disk."""

import hashlib
import random
import resource
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    rng, path = random.Random(1), tmp_path_factory.mktemp("large") / "in.jsonl"
    with path.open("w") as file:
        file.writelines(f'{{"text": "{rng.randbytes(rng.randrange(8, 9000)).hex()}"}}\n' for _ in range(7000))
    return path


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def copy(lines, folder, **how):
    # A step with state rules checkpoints out.
    flow = ["--loader", f"JsonLine('{lines}')", "--processor", "Chain(Distinct('text'), WriteJson('out.jsonl'))"]
    command = [sys.executable, "-m", "tamis", "run", "copy", *flow]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, **how)


def test_every_byte_arrives(lines, tmp_path):
    assert copy(lines, tmp_path).returncode == 0
    assert digest(tmp_path / "out.jsonl") == digest(lines)


@pytest.mark.parametrize("megabytes", [36, 55])
def test_a_failed_write_keeps_the_earlier_file(lines, tmp_path, megabytes):
    (tmp_path / "out.jsonl").write_text("earlier")
    done = copy(lines, tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, [megabytes << 20] * 2))
    assert (done.returncode, (tmp_path / "out.jsonl").read_text()) == (1, "earlier")
    assert "File too large" in done.stderr
    assert copy(lines, tmp_path).returncode == 0
    assert digest(tmp_path / "out.jsonl") == digest(lines)
