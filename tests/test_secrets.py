"""No secret reaches the work folder, a report, a provenance file or a `repr`."""

import json
from pathlib import Path

import yaml
from tamis import ops
from viewers import view  # noqa: F401

# ruff: noqa: F811

LENGTH = "text_length_filter"
OWN = """
from data_juicer.ops.base_op import OPERATORS, Mapper


@OPERATORS.register_module("own_mapper")
class Own(Mapper):
    def __init__(self, options=None, key=None, **kwargs):
        super().__init__(**kwargs)

    def process_single(self, sample):
        return sample
"""
SIGN = """
from smartetl.processor import Map


class Sign(Map):
    def __init__(self, word):
        super().__init__(lambda row: row)
"""


def leaks(folder):
    return [path for path in folder.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]


def test_no_secret_reaches_the_work_folder_the_report_or_the_recipe(run, table, tamis, view, tmp_path):
    keys = {
        "storage_options": {"s3.access-key": "hush1", "s3.secret-key": "hush2", "s3.endpoint": "http://127.0.0.1:9"},
        "paimon_catalog": {"warehouse": "lake", "token": "hush3"},
        "dataset_path": table({"text": "long enough", "api_key": "hush4", "link": "http://a:hush5@127.0.0.1/"}),
        "eoc_special_token": "<end>",
    }
    ran = run(
        process=[LENGTH, "Map(lambda row: row if dict(password='hush6') else None)", {"Distinct": {"key": "text"}}],
        **keys,
    )
    tamis("view", ran.export, "--html", "report.html")
    recipe = view(ran.export).ask("recipe", thresholds=[[3, 50]])
    files = [tmp_path / "report.html", *filter(Path.is_file, tmp_path.glob("out/*.run/**/*"))]
    assert not [path for path in files if b"hush" in path.read_bytes()] and "hush" not in recipe
    copy = yaml.safe_load(recipe)
    assert copy["process"] == [{LENGTH: {"min_len": 3, "max_len": 50}}, "LEFT_OUT", {"Distinct": {"key": "text"}}]
    assert (copy["paimon_catalog"], copy["eoc_special_token"]) == ({"warehouse": "lake"}, "<end>")
    assert "may hold a secret: storage_options" in recipe


def test_the_recipe_is_kept_without_its_secrets(run, table, tmp_path):
    server = {"api_base": "http://me:hush@127.0.0.1:9/v1?key=hush", "api_key": "hush", "hf_model": "big"}
    steps = [("video_captioning_from_vlm_mapper", server), ("video_duration_filter", {"min_duration": 2})]
    expression = "Map(lambda it, **_: it, api_token='hush')"
    keys = {"storage_options": {"fs.s3.accessKeyId": "a", "fs.s3.accessKeySecret": "hush"}, "np": 1}
    process = [*({name: given} for name, given in steps), expression]
    run(
        dataset_path=table({"text": "a"}),
        process=process,
        arguments=["--video_duration_filter.min_duration", 3],
        **keys,
    )
    text = (tmp_path / "out/rows.jsonl.provenance.json").read_text()
    recipe = json.loads(text)["recipe"]
    assert "hush" not in text and "np" not in recipe
    assert recipe["process"][0]["video_captioning_from_vlm_mapper"]["hf_model"] == "big"
    assert float(recipe["process"][1]["video_duration_filter"]["min_duration"]) == 3


def test_a_secret_under_any_name_is_known_by_its_form_or_its_place(run, table, view, tmp_path, monkeypatch):
    monkeypatch.setenv("VENDOR_KEY", "hush-of-the-shell")
    monkeypatch.setenv("PWD", str(tmp_path))
    (tmp_path / "mine.py").write_text(OWN)
    (tmp_path / "signs.py").write_text(SIGN)
    hidden = {
        "a": "hush-of-the-shell",
        "b": "me:hush@proxy:8080",
        "c": "Bearer hush5678",
        "d": "sk-hush" + "x" * 20,
        "e": "X-Api-Key: hush",
        "f": "postgres://me:it's-hush@db/data",
    }
    plain = {"model": "hf_scorer_model", "pattern": r"(?:\w+)@x", "prompt": "In one pass, say it", "at": str(tmp_path)}
    process = [
        {"own_mapper": {"options": hidden | plain, "key": "hush"}},
        {"signs.Sign": ["hush"]},
        "signs.Sign('hush')",
        # No row comes to the steps that would ask a server.
        "Filter(lambda row: False)",
        "Map('gestata.llm.invoke_v2', 'http://127.0.0.1:9/v1', None, None, 'data', 'm', 'hush')",
        {"Map": ["gestata.embedding.text_v2", "http://127.0.0.1:9/v1", "m", "hush"]},
        "Select('text')",
    ]
    ran = run(process=process, custom_operator_paths="mine.py", dataset_path=table({"text": "a", "is": hidden["a"]}))
    assert not leaks(tmp_path / "out")
    starred = json.loads(Path(f"{ran.export}.provenance.json").read_text())["recipe"]["process"]
    assert starred[0]["own_mapper"]["options"].items() >= plain.items()
    assert starred[4].startswith("Map('gestata.llm.invoke_v2', '***'")
    own = {"own_mapper": {"options": dict.fromkeys(hidden, "LEFT_OUT") | plain, "key": "LEFT_OUT"}}
    copy = yaml.safe_load(view(ran.export).ask("recipe"))["process"]
    assert copy == [own, "LEFT_OUT", "LEFT_OUT", process[3], "LEFT_OUT", "LEFT_OUT", process[6]]


def test_an_operator_is_shown_without_its_secrets():
    shown = repr(ops.database.minio.MinIO(access_key="hush", secret_key="hush", bucket="b"))
    assert "hush" not in shown and "bucket='b'" in shown
