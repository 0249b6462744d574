"""Reads the model-written data. train/README.md describes its files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
LANGUAGES = ("en", "zh", "es", "de", "fr")
PLAIN = ("plain", "pleasantries")
FREE = ("complaints", "worries", "good-news", "advice", "small-talk")


@dataclass(frozen=True)
class Conversation:
    """Alternating messages, the user's first. Without `system`, the template's own applies."""

    system: str | None
    messages: list[str]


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
    # Given only where the fact is in another language than the question.
    answer: str | None = None


@dataclass(frozen=True)
class Business:
    intro: str
    outro: str
    facts: dict[str, list[Question]]
    unanswered: list[str]


def rows(language: str, name: str) -> list[Any]:
    text = (DATA / language / f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def dialogues(language: str, files: tuple[str, ...]) -> list[list[str]]:
    return [row for name in files for row in rows(language, name)]


def memories(language: str) -> list[Memory]:
    return [Memory(**row) for row in rows(language, "memories")]


def businesses(language: str) -> list[Business]:
    return [
        Business(
            row["intro"],
            row["outro"],
            {fact: [Question(*each) for each in questions] for fact, *questions in row["facts"]},
            row["unanswered"],
        )
        for row in rows(language, "businesses")
    ]


def tasks(language: str) -> list[str]:
    return rows(language, "tasks")
