"""Seeded inputs for the record benchmark, as JSON lines."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def _vocabulary(seeded: random.Random, letters: str, longest: int) -> list[str]:
    return ["".join(seeded.choices(letters, k=seeded.randint(2, longest))) for _ in range(3000)]


def articles(seeded: random.Random, count: int) -> Iterator[Record]:
    """About 1 KB each. Keys come and go and change places, a quarter is Chinese, and a fifth of the URLs repeat."""
    latin = _vocabulary(seeded, "etaoinshrdlucmfwypé", 9)
    chinese = _vocabulary(seeded, "".join(map(chr, range(0x4E00, 0x5200))), 3)
    for number in range(count):
        lang = seeded.choices(["en", "zh", "es"], [65, 25, 10])[0]
        words, space = (chinese, "") if lang == "zh" else (latin, " ")
        story = number if seeded.random() < 0.8 else seeded.randrange(number + 1)
        site = f"site-{story * story % 389}.example"
        paragraphs = (space.join(seeded.choices(words, k=seeded.randint(10, 60))) for _ in range(seeded.randint(1, 4)))
        record: Record = {
            "id": 10**17 + number,
            "url": f"https://{site}/stories/{story:09d}.html",
            "site": site,
            "lang": lang,
            "title": space.join(seeded.choices(words, k=seeded.randint(0, 9))),
            "content": "\n".join(f'"{text}"' if seeded.random() < 0.1 else text for text in paragraphs),
            "views": int(seeded.expovariate(1 / 400)) if seeded.random() < 0.95 else None,
            "rating": seeded.randint(0, 500) / 100,
            "tags": seeded.sample(latin[:40], seeded.randint(0, 5)),
            "source": {"name": site[:-8], "trusted": seeded.random() < 0.5},
        }
        if seeded.random() < 0.7:
            record["source"]["geo"] = {"country": seeded.choice(latin[:60]), "lat": round(seeded.uniform(-90, 90), 3)}
        if seeded.random() < 0.3:
            record["links"] = [{"to": seeded.randrange(count), "anchor": seeded.choice(words)} for _ in range(3)]
        if seeded.random() < 0.1:
            del record[seeded.choice(["title", "views", "tags"])]
        yield dict(seeded.sample(list(record.items()), len(record))) if seeded.random() < 0.2 else record


def wide(seeded: random.Random, count: int) -> Iterator[Record]:
    """A tenth as many articles, each with 500 more fields."""
    for record in articles(seeded, count // 10):
        yield {f"m{place}": seeded.randrange(10**6) / 100 if place % 2 else str(place) for place in range(500)} | record


def deep(seeded: random.Random, count: int) -> Iterator[Record]:
    """Half as many articles, each with a thread of replies 40 levels deep."""
    for record in articles(seeded, count // 2):
        thread = None
        for _ in range(20):
            thread = {"by": seeded.randrange(10**6), "replies": [thread]}
        yield {"thread": thread} | record


def write(path: Path, make: Callable[[random.Random, int], Iterator[Record]], count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in make(random.Random(1), count))
