"""`tamis examples`, `schema` and `completion`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from tamis._commands import completion

EXAMPLES = Path(__file__).parent.parent / "examples"
RECIPE = "process:\n  - video_duration_filter:\n"


def files_in(folder):
    found = (it for it in folder.rglob("*") if it.is_file() and "__pycache__" not in it.parts)
    return {it.relative_to(folder): it.read_bytes() for it in found}


def test_examples_are_copied_and_overwrite_nothing(tamis, tmp_path):
    assert "examples/articles.yaml\n    A flow: " in tamis("examples").stdout
    assert files_in(tmp_path / "examples") == files_in(EXAMPLES)

    edited = tmp_path / "examples/quickstart.yaml"
    edited.write_text("mine")
    warning = "warning: examples/quickstart.yaml differs from the example, and is left as it is\n"
    assert tamis("examples").stderr == warning
    assert edited.read_text() == "mine"
    assert "cannot copy the examples" in tamis("examples", edited, status=1).stderr


def test_schema_passes_good_recipes_and_finds_mistakes(tamis):
    schema = json.loads(tamis("schema").stdout)
    validator = jsonschema.Draft7Validator(schema)
    assert jsonschema.Draft7Validator(validator.META_SCHEMA).is_valid(schema)
    recipes = [it for file in EXAMPLES.glob("*.yaml") if "process" in (it := yaml.safe_load(file.read_text()))]
    assert len(recipes) > 5
    own = {"process": ["Print()", {"Select": ["a"]}, {"my_mapper": {"a": 1}}], "allow_failed": 3, "np": None}
    for recipe in [*recipes, own]:
        validator.validate(recipe)

    steps = [{"min_durration": 2}, {"min_duration": "long"}, {"any_or_all": "some"}, [2]]
    wrong = [{"process": [{"video_duration_filter": it}]} for it in steps]
    wrong += [{"process": [{"video_duration_filter": None, "min_duration": 2}]}, {"process": [], "npp": 1}, {"np": 1}]
    assert [it for it in wrong if validator.is_valid(it)] == []


def test_what_may_come_next(tmp_path, monkeypatch, capsys):
    def after(line):
        assert completion.main(["--after", *line.split(" ")]) == 0
        return capsys.readouterr().out.split()

    monkeypatch.chdir(tmp_path)
    Path("r.yaml").write_text(RECIPE)
    Path("f.yaml").write_text("loader: JsonLine(arg1)\nprocessor: Print()\n")
    os.mkfifo("pipe")
    assert {"run", "check", "view", "pack", "schema"} <= set(after(""))
    assert after("ops video_dur") == ["video_duration_filter"]
    assert after("run r.yaml --video_duration_filter.min_d") == ["--video_duration_filter.min_duration"]
    assert after("run r.yaml --video_motion") == []
    assert after("run r.yaml --executor_type ") == ["daft", "default", "ray"]
    assert after("run r.yaml --dataset_path ") == after("run ") == []
    assert after("check pipe --fe") == ["--fetch"]
    assert "--limit" in (of_flow := after("run f.yaml --")) and "--export_path" not in of_flow
    assert after("pack --ne") == ["--new"]


@pytest.mark.parametrize(
    ("shell", "ask"),
    [
        ("bash", "source <(tamis completion bash); COMP_WORDS=({}) COMP_CWORD=4; _tamis tamis; echo $COMPREPLY"),
        (
            "zsh",
            "compdef() :; compadd() print -l ${{(P)2}}; source <(tamis completion zsh); words=({}) CURRENT=5; _tamis",
        ),
        ("fish", "tamis completion fish | source; complete -C '{}'"),
    ],
)
def test_shells_ask_the_command(tmp_path, shell, ask):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "r.yaml").write_text(RECIPE)
    (tmp_path / "tamis").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m tamis "$@"\n')
    (tmp_path / "tamis").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    command = [shell, "-c", ask.format("tamis run r.yaml --executor_type r")]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment, text=True) == "ray\n"
