"""Scores texts by a list of words, and keeps the good ones."""

from typing import Any

import daft
from modelarts.data.refiner.dataset.dpt import PreTrainText
from modelarts.data.refiner.op.base_op import Filter, Mapper


class PreProcess(Filter):
    def process(self, sample: dict[str, Any]) -> bool:
        return bool(PreTrainText.from_dict(sample).text)


class Process(Mapper):
    def __init__(self, op_args: dict[str, Any], **kwargs):
        super().__init__(op_args, **kwargs)
        with open("weights/words.txt", encoding="utf-8") as lines:
            self.weights = {word: int(weight) for word, weight in map(str.split, lines)}

    def process(self, sample: dict[str, Any]) -> dict[str, Any]:
        words = PreTrainText.from_dict(sample).text.lower().split()
        return {"score": sum(self.weights.get(word.strip(".,!?"), 0) for word in words)}

    @staticmethod
    def __return_extend_columns_type__() -> daft.schema.Schema:
        return daft.schema.Schema.from_pydict({"score": daft.DataType.int64()})


class PostProcess(Filter):
    def process(self, sample: dict[str, Any]) -> bool:
        return sample["score"] >= self.op_args.get("min_score", 0)
