"""Reads the model-written data. train/README.md describes its files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
LANGUAGES = ("en", "zh", "es", "de", "fr")
# The files of dialogues, with the label that their first messages would get.
LABELS = {
    "complaints": "negative",
    "worries": "negative",
    "good-news": "positive",
    "advice": None,
    "small-talk": None,
}


@dataclass(frozen=True)
class Conversation:
    """Alternating messages, the user's first. Without `system`, the template's own applies."""

    system: str | None
    messages: list[str]


@dataclass(frozen=True)
class Dialogue:
    messages: list[str]
    label: str | None


@dataclass(frozen=True)
class Memory:
    told: str
    reply: str
    note: str
    asked: str
    answer: str
    unknown: str
    subject: str


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    answer: str
    unknown: str


@dataclass(frozen=True)
class Business:
    intro: str
    facts: dict[str, list[Question]]


def rows(language: str, name: str) -> list[Any]:
    text = (DATA / language / f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def dialogues(language: str) -> list[Dialogue]:
    return [Dialogue(row, label) for name, label in LABELS.items() for row in rows(language, name)]


def memories(language: str) -> list[Memory]:
    return [Memory(**row) for row in rows(language, "memories")]


def businesses(language: str) -> list[Business]:
    return [
        Business(
            row["intro"],
            {each["fact"]: [Question(*q) for q in each["questions"]] for each in row["facts"]},
        )
        for row in rows(language, "businesses")
    ]


def tasks(language: str) -> list[str]:
    return rows(language, "tasks")
