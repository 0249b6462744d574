"""Joins our replies to the public messages that they answer, which they name by hash."""

import csv
import hashlib
from pathlib import Path

from .corpus import DATA

# Each file of replies, and the public set that holds its messages.
SOURCES = {
    "en": {
        "brighter-en": "brighter_train",
        "goemotions": "goemotions_train",
        "dynasent": "dynasent_train",
        "chitchat-en": "chitchat",
        "customers": "customers",
    },
    "zh": {
        "weibo": "weibo_train",
        "brighter-zh": "brighter_train",
        "waimai": "waimai",
        "chitchat-zh": "chitchat",
    },
}
# A request teaches one token, so a long one is not worth its time.
LONGEST_REQUEST = 220


def table(folder: Path, name: str) -> list[dict[str, str]]:
    with (folder / f"{name}.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def dialogues(folder: Path, language: str, style: str) -> list[list[str]]:
    """`style` names a folder of replies, which need not have a file for every set."""
    joined = []
    for name, source in SOURCES.get(language, {}).items():
        path = DATA / style / f"{name}.tsv"
        if not path.exists():
            continue
        messages = {hash_of(row["text"]): row["text"] for row in table(folder, source)}
        rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
        found = [[messages[key], *rest] for key, *rest in rows if key in messages]
        if len(found) < len(rows):
            print(f"{source}.tsv lacks {len(rows) - len(found)} of the messages of {path.name}")
        joined += found
    return joined


def requests(folder: Path) -> list[str]:
    """The even rows. The odd ones are reported on."""
    asks = [row["text"] for row in table(folder, "asks_en")[::2]]
    tasks = [f"{row['text']}\n\n{row['input']}".strip() for row in table(folder, "tasks_en")[::2]]
    return [text for text in asks + tasks if len(text) <= LONGEST_REQUEST]
