"""Reviews made by rule. Written ones mostly hint at an aspect, while people often just name it."""

from collections import defaultdict
from dataclasses import replace
from random import Random

from emo.rows import table

from .reviews import LABELS, MAMS, NAMED, OWN, Mention, Review, language_of, mention, read_file

# What stands between two clauses that agree, and between two that do not.
JOINTS = {
    "en": (
        [", ", " and ", ". ", " , and "],
        [" but ", ", but ", ". ", ", though ", " , although "],
    ),
    "zh": (["，", "，", " ", "。"], ["，但是", "，就是", "，", "，不过"]),
}
# The share of clauses that are spans of written reviews, so that the frames do not stand alone.
WRITTEN_SHARE = 0.3


def joined(
    clauses: list[tuple[str, list[Mention]]], language: str, random: Random
) -> tuple[str, list[Mention]]:
    """One text of these clauses, and their mentions with the spans that they have in it."""
    text = ""
    mentions: list[Mention] = []
    for words, own in clauses:
        if mentions:
            text += random.choice(JOINTS[language][own[0].label != mentions[-1].label])
        mentions += [replace(each, span=(len(text), len(text + words))) for each in own]
        text += words
    return text, mentions


def from_phrases(random: Random) -> list[Review]:
    """Each phrase once, with up to three others. A line is marks, and then phrases between bars."""
    made = []
    for path in sorted(OWN.glob("phrases/*.txt")):
        (names, lines), phrases = read_file(path), defaultdict(list)
        for marks, rest in (line.split(" ", 1) for line in lines):
            for phrase in rest.split("|"):
                phrases[language_of(phrase)].append(
                    (phrase, [mention(mark, None) for mark in marks.split(",")])
                )
        for language, left in phrases.items():
            random.shuffle(left)
            while left:
                clauses = [left.pop() for _ in range(min(random.randint(1, 4), len(left)))]
                text, mentions = joined(clauses, language, random)
                made.append(Review(text, path.stem, names, mentions))
    return made


def from_frames(reviews: list[Review], count: int, random: Random) -> list[Review]:
    frames = defaultdict(list)
    for cells in table(OWN / "frames.tsv"):
        for frame in cells["frames"].split("|"):
            frames[language_of(frame)].append((frame, LABELS.index(cells["label"])))
    domains = defaultdict(list)
    for review in reviews:
        if review.domain not in (MAMS, NAMED):
            domains[review.domain, *review.names].append(review)

    def clause(peers: list[Review], key: str, language: str) -> tuple[str, int]:
        spans = [
            (peer.text[slice(*each.span)], each.label)
            for peer in peers
            for each in peer.mentions
            if each.key == key and each.span and peer.language == language
            if sum(other.span == each.span for other in peer.mentions) == 1
        ]
        if spans and random.random() < WRITTEN_SHARE:
            return random.choice(spans)
        names, (frame, label) = peers[0].names[key], random.choice(frames[language])
        name = random.choice([name for name in names if language_of(name) == language] or names)
        return frame.replace("_", name), label

    made = []
    for peers in random.choices(list(domains.values()), k=count):
        language, clauses = random.choice(["en", "zh"]), []
        for key in random.sample(list(peers[0].names), random.choice([1, 2, 2, 3])):
            words, label = clause(peers, key, language)
            clauses.append((words, [Mention(key, label)]))
        text, mentions = joined(clauses, language, random)
        made.append(Review(text, peers[0].domain, peers[0].names, mentions))
    return made
