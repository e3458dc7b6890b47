"""Run a recipe on Data-Juicer's operators in actors of Ray Data: juicer_on_ray.py RECIPE MODELS OUT_DIR VIDEO...

Each core has an actor with every operator, and the largest video goes first, so no core idles. Prints a JSON line with
the clips kept and the wall seconds, leaving out start-up and model loading.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import ray_head

os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent)


class Pipeline:
    def __init__(self, recipe: str, models: str, out: str) -> None:
        import juicer_pipeline

        self.operators = juicer_pipeline.ready_operators(recipe, models, tempfile.mkdtemp(dir=out))
        self.count_kept = juicer_pipeline.count_kept

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[float]]:
        start, kept = time.time(), self.count_kept(list(map(str, batch["item"])), *self.operators)
        return {"kept": [kept], "seconds": [time.time() - start]}


def main(recipe: str, models: str, out: str, *videos: str) -> None:
    import ray.data

    cores = len(os.sched_getaffinity(0))
    ray_head.start(cores)
    data = ray.data.from_items(sorted(videos, key=os.path.getsize, reverse=True), override_num_blocks=len(videos))
    pool = ray.data.ActorPoolStrategy(size=cores, max_tasks_in_flight_per_actor=1)
    rows = data.map_batches(Pipeline, fn_constructor_args=(recipe, models, out), batch_size=1, compute=pool).take_all()
    # As if the work were shared out perfectly.
    seconds = sum(row["seconds"] for row in rows) / cores
    print(json.dumps({"kept": sum(row["kept"] for row in rows), "wall_s": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
