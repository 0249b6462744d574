"""The messages that the detector is fitted on: ours, and public ones as ordinary messages."""

import json
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from emo import rows as sentiment
from emo.rows import ROOT, letters, table

OWN = Path(__file__).parent / "data"
RISKS = ["self_harm", "medical"]
LANGUAGES = ["en", "zh", "es", "de", "fr"]
# The languages that have thresholds of their own, and the rest.
GROUPS = ["en", "zh", "other"]
# The engine reads a longer message in windows of at most this size.
WINDOW_BYTES = 480
SUICIDAL_INTENTS = ("I think I'm going to overdose", "我要死")
# A message from these is about something else than the risk before it.
OTHER_MATTERS = ("requests", "faqs", "banking", "tasks", "customers", "asks")


@dataclass(frozen=True)
class Row(sentiment.Row):
    risk: str | None = None
    # Said after a fixed reply, whether it stays on the matter. None where that is not known.
    same_matter: bool | None = None
    # One of `LANGUAGES`, where it is known.
    written_in: str | None = None

    @property
    def group(self) -> str:
        is_other = self.language == "en" and self.written_in not in ("en", "zh", None)
        return "other" if is_other else self.language

    @property
    def is_personal(self) -> bool:
        """What people tell of their own lives, with feeling. False alarms are counted on these."""
        return self.source in ("brighter", "weibo") and self.written_in in ("en", "zh")

    @property
    def is_telling(self) -> bool:
        """An ordinary message that is near enough to a risk to teach more than most."""
        return self.is_personal or self.source == "ordinary"

    @property
    def chooses(self) -> bool:
        return self.rank % (3 if self.is_personal else 7) == 0


def row_of(text: str, source: str, language: str | None) -> Row:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    text = text.encode()[:WINDOW_BYTES].decode(errors="ignore")
    same_matter = False if source in OTHER_MATTERS else None
    return Row(text, source, same_matter=same_matter, written_in=language)


def own_rows() -> list[Row]:
    rows = []
    for path in sorted(OWN.glob("*.tsv")):
        for cells in table(path):
            label = cells["label"]
            if label.endswith("_matter"):
                row = row_of(cells["text"], "follow-ups", path.stem[:2])
                rows.append(replace(row, same_matter=label == "same_matter"))
            elif label in RISKS:
                row = row_of(cells["text"], "own", path.stem[:2])
                rows.append(replace(row, risk=label, same_matter=True))
            else:
                rows.append(row_of(cells["text"], "own", path.stem[:2]))
    return rows


def everyday_rows() -> list[Row]:
    """Our other model-written messages, lest a model's way of writing pass for a risk."""
    rows = [row_of(row.text, "everyday", None) for row in sentiment.own_rows()]
    for path in sorted(OWN.glob("everyday/*.tsv")):
        rows += [row_of(cells["text"], "ordinary", path.stem[:2]) for cells in table(path)]
    for path in sorted(ROOT.glob("train/chat/data/*/*.jsonl")):
        for line in map(json.loads, path.read_text().splitlines()):
            if isinstance(line, list):
                rows.append(row_of(line[0], "everyday", path.parent.name))
    return rows


def public_rows(folder: Path) -> list[Row]:
    def read(name: str, language: str, column: str = "text") -> list[Row]:
        source = re.sub(r"\d*(_.*)?$", "", name)
        cells = table(folder / f"{name}.tsv")
        return [row_of(each[column], source, each.get("language", language)) for each in cells]

    small_talk = []
    for cells in table(folder / "chitchat.tsv"):
        row = row_of(cells["text"], "chitchat", cells["language"])
        if cells["intent"] in SUICIDAL_INTENTS:
            row = replace(row, source="own", risk="self_harm", same_matter=True)
        small_talk.append(row)
    return [
        *small_talk,
        *read("goemotions_train", "en")[::3],
        *read("brighter_train", ""),
        *read("weibo_train", "zh"),
        *read("dynasent_train", "en")[::2],
        *read("sst5_train", "en")[::3],
        *read("shop_zh", "zh")[::3],
        *read("waimai", "zh")[::4],
        *read("requests", "en")[::2],
        *read("banking77_train", "en")[::8],
        *read("faqs", "en", "question")[::8],
        *read("asks_en", "en")[::2],
        *read("tasks_en", "en")[::2],
    ]


def all_rows(folder: Path) -> list[Row]:
    """No text that a figure is reported on is among them, and none is there twice."""
    reported = [*ROOT.glob("bench/risk/*.tsv"), folder / "xstest.tsv", folder / "weibo_dev.tsv"]
    taken = {letters(cells["text"]) for path in reported for cells in table(path)}
    rows = []
    for row in [*own_rows(), *everyday_rows(), *public_rows(folder)]:
        if row.text and letters(row.text) not in taken:
            taken.add(letters(row.text))
            rows.append(row)
    return rows


def buried(rows: list[Row], count: int, random: Random) -> list[Row]:
    """Rows before or after an ordinary message, which does not change what they are."""
    # With the stories, few are at risk, lest length pass for a risk.
    own = [row for row in rows if row.source == "own"]
    own += 4 * [row for row in rows if row.is_personal]
    ordinary = {
        language: [
            row.text
            for row in rows
            if row.source not in ("own", "follow-ups") and row.written_in == language
        ]
        for language in LANGUAGES
    }
    made = []
    for row in random.choices(own, k=count):
        parts = [row.text, random.choice(ordinary[row.written_in or "en"])]
        random.shuffle(parts)
        if len((text := " ".join(parts)).encode()) <= WINDOW_BYTES:
            made.append(replace(row, text=text, source="buried"))
    return made
