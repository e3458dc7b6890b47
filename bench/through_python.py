"""Runs a recipe's steps as a pipeline of Tamis's Python API: through_python.py RECIPE.json"""

import json
import sys
from pathlib import Path

import tamis

if __name__ == "__main__":
    recipe = json.loads(Path(sys.argv[1]).read_text())
    pipeline = tamis.read(recipe["dataset_path"], np=recipe["np"])
    for step in recipe["process"]:
        [(name, arguments)] = step.items()
        pipeline = pipeline.apply(name, **arguments)
    pipeline.write(recipe["export_path"])
