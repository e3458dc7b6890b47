"""Prints what the real Data-Juicer does. It is given a JSON list of cases, each of rows and a `process` list."""

import inspect
import json
import sys

from tamis._juicer import real

real.restrain()

from data_juicer.core.data import NestedDataset  # noqa: E402
from data_juicer.ops import OPERATORS, base_op  # noqa: E402
from data_juicer.utils import constant  # noqa: E402

# It would import PyTorch after each operator.
base_op.free_models = lambda: None


def result(rows, process):
    dataset = NestedDataset.from_list(rows)
    for name, params in process:
        dataset = OPERATORS.get(name)(**params, auto_op_parallelism=False).run(dataset)
    return dataset.to_list()


def described(cls):
    named = [
        it.name for it in inspect.signature(cls.__init__).parameters.values() if it.kind == it.POSITIONAL_OR_KEYWORD
    ]
    return [cls.__name__, named[1:], cls._batched_op]


def keys(name):
    return {key: value for key, value in vars(getattr(constant, name)).items() if not key.startswith("_")}


answer = {
    "results": [result(*case) for case in json.load(sys.stdin)],
    "operators": {name: described(cls) for name, cls in OPERATORS.modules.items()},
    "keys": {name: keys(name) for name in ("Fields", "HashKeys", "InterVars", "MetaKeys", "StatsKeysConstant")},
}
print(json.dumps(answer))
