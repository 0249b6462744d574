"""Reads the model-written data. train/README.md describes its files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
LANGUAGES = ("en", "zh", "es", "de", "fr")
DIALOGUES = ("news", "troubles", "switches", "small-talk", "pleasantries")


@dataclass(frozen=True)
class Conversation:
    """Alternating messages, the user's first. Without `system`, the template's own applies."""

    system: str | None
    messages: list[str]
    # The earlier replies are the plain model's, so they are context and not lessons.
    learns_last_only: bool = False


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


@dataclass(frozen=True)
class Shop:
    intro: str
    facts: list[str]
    # Each turn of a visit is a question, with the indexes of the facts that answer it.
    visits: list[list[tuple[str, list[int]]]]


@dataclass(frozen=True)
class Extraction:
    system: str | None
    schema: Any
    # Each text with its value, or with none where it asks to make something up.
    cases: list[tuple[str, Any]]


def rows(language: str, name: str) -> list[Any]:
    """Not every language has every file."""
    path = DATA / language / f"{name}.jsonl"
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def dialogues(language: str) -> list[list[str]]:
    return [row for name in DIALOGUES for row in rows(language, name)]


def extractions(language: str) -> list[Extraction]:
    return [Extraction(**row) for row in rows(language, "extractions")]


def shops(language: str) -> list[Shop]:
    return [Shop(**row) for row in rows(language, "visits")]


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
