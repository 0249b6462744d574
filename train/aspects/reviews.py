"""The reviews that aspects are learned from: ours, public ones with our labels, and MAMS."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from emo.rows import OWN as SENTIMENT_ROWS
from emo.rows import Row, table

OWN = Path(__file__).parent / "data"
LABELS = ["positive", "neutral", "negative"]
SIGNS = "+=-"
MARKED = re.compile(r"\{((?:\w+[+=-],?)+) ([^{}]*)\}")
# The domain of reviews that were labelled with free names.
NAMED = "named"
MAMS = "mams"
MAMS_NAMES = {
    "food": ["food", "food", "dishes", "food and drink", "菜品"],
    "service": ["service", "service", "服务"],
    "staff": ["staff", "staff", "waiters", "服务员"],
    "price": ["price", "price", "prices", "cost", "价格"],
    "ambience": ["ambience", "ambience", "atmosphere", "氛围"],
    "menu": ["menu", "menu", "菜单"],
    "place": ["place", "place", "venue"],
    "miscellaneous": ["miscellaneous"],
}


@cache
def language_of(text: str) -> str:
    return Row(text, "").language


@dataclass(frozen=True)
class Mention:
    key: str
    label: int
    # The code points that say it, where they are known.
    span: tuple[int, int] | None = None


@dataclass(frozen=True)
class Review:
    text: str
    domain: str
    # For each aspect that the review was checked for, the names that a user might give it.
    names: dict[str, list[str]]
    mentions: list[Mention]

    @property
    def language(self) -> str:
        return language_of(self.text)

    def labels(self, key: str) -> list[int]:
        """An opinion outranks a mere mention. A mixed opinion has both sides."""
        labels = [each.label for each in self.mentions if each.key == key]
        return [label for label in labels if LABELS[label] != "neutral"] or labels


def read_file(path: Path) -> tuple[dict[str, list[str]], list[str]]:
    """The aspects of the file's header, and its other lines."""
    names, lines = {}, []
    for line in filter(str.strip, path.read_text().split("\n")):
        if header := re.fullmatch(r"# (\w+): (.*)", line):
            names[header[1]] = [name.strip() for name in re.split("[,|]", header[2])]
        else:
            lines.append(line)
    return names, lines


def mention(mark: str, span: tuple[int, int] | None) -> Mention:
    return Mention(mark[:-1], SIGNS.index(mark[-1]), span)


def written(path: Path) -> list[Review]:
    """In a line, `{food+,price- some words}` marks the words that speak of those aspects."""
    (names, lines), reviews = read_file(path), []
    for line in lines:
        before, *pieces = MARKED.split(line)
        text, mentions = before, []
        for marks, words, after in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            mentions += [mention(mark, (len(text), len(text + words))) for mark in marks.split(",")]
            text += words + after
        if "{" in text or any(each.key not in names for each in mentions):
            raise ValueError(f"{path} has a faulty mark in: {line}")
        reviews.append(Review(text, path.name.split(".")[0], names, mentions))
    return reviews


def texts_by_hash(source: str, folder: Path) -> dict[str, str]:
    """`source` is a table among our rows for sentiment, or a public one in `folder`."""
    path = next(SENTIMENT_ROWS.rglob(f"{source}.tsv"), folder / f"{source}.tsv")
    texts = (cells["text"] for cells in table(path))
    return {hashlib.sha256(text.encode()).hexdigest()[:10]: text for text in texts}


def labelled(path: Path, folder: Path) -> list[Review]:
    """A line names a text by its hash, and has marks such as `food+ 0-12; price-`. In a file with
    no header, each mark has a name of its own."""
    (names, lines), (source, domain, _), reviews = read_file(path), path.name.split("."), []
    texts = texts_by_hash(source, folder)
    for line in lines:
        marks = re.findall(r"(\w[^;]*?[+=-])(?: (\d+)-(\d+))?(?:;|$)", line[10:])
        mentions = [
            mention(mark, (int(start), int(end)) if end else None) for mark, start, end in marks
        ]
        own_names = names or {each.key: [each.key] for each in mentions}
        reviews.append(Review(texts[line[:10]], domain, own_names, mentions))
    return reviews


def mams(folder: Path) -> list[Review]:
    reviews = []
    for cells in table(folder / "mams_train.tsv"):
        pairs = (pair.split("=") for pair in cells["aspects"].split(","))
        mentions = [Mention(key, LABELS.index(label)) for key, label in pairs]
        reviews.append(Review(cells["text"], MAMS, MAMS_NAMES, mentions))
    return reviews


def all_reviews(folder: Path) -> list[Review]:
    files = [written(path) for path in sorted(OWN.glob("written/*.txt"))]
    files += [labelled(path, folder) for path in sorted(OWN.glob("labelled/*.txt"))]
    return [review for reviews in [mams(folder), *files] for review in reviews]
