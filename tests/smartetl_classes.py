"""A module of SmartETL's classes for a test's flow."""

import json
from textwrap import dedent

import pytest

HEAD = """
import os
from smartetl.loader import Loader
from smartetl.processor import Buffer, Chain, Filter, Flat, Map, Message, Processor, Reduce, WriteText
from smartetl.processor.base import DictProcessorBase, ReduceBase
from smartetl.processor.buffer import BufferedWriter

class Upper(DictProcessorBase):
    suffix = ""
    def __init__(self, key):
        self.key = key
    def on_data(self, data, *args):
        data[self.key] = data[self.key].upper() + self.suffix
        return data

class Over(Filter):
    def __init__(self, least, key="n"):
        super().__init__(self, key)
        self.least = least
    def __call__(self, value):
        return value > self.least

class Say(Processor):
    def __init__(self, tag):
        self.tag = tag
        print("made", tag)
    def on_start(self):
        print("start", self._get("tag"), self.name)
    def on_data(self, data, *args):
        print(self.tag, data)
        return data
    def on_complete(self):
        print("complete", self.tag)
"""
WORKER, ENGINE = "Python, in a worker", "Python, in the engine's process"


def numbered(count):
    return [{"n": n} for n in range(count)]


@pytest.fixture(autouse=True)
def ops(tmp_path):
    """Writes `my_ops.py`, with more classes if it is called."""

    def write(more=""):
        (tmp_path / "my_ops.py").write_text(HEAD + dedent(more))

    write()
    return write


@pytest.fixture
def whole(tamis, tmp_path):
    """Runs a flow whose processor is exactly the one given, and returns the lines that it prints."""

    def call(processor, records, status=0, **nodes):
        text = {"nodes": nodes, "loader": f"Array({records})", "processor": processor}
        (tmp_path / "flow.yaml").write_text(json.dumps(text))
        return tamis("run", "flow.yaml", status=status).stdout.splitlines()

    return call
