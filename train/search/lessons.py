"""The questions that the rerankers learn from, each with passages that do and do not answer it."""

import json
import re
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from emo.rows import HAN, ROOT, letters, table

DATA = Path(__file__).parent / "data"
OUT_OF_SCOPE = "NO_NODES_DETECTED"
SHOP_PASSAGES = 4
PASSAGES = 3
WORD = re.compile(f"[a-z]{{4,}}|[{HAN}]")

Row = dict[str, Any]


class Lesson(NamedTuple):
    question: str
    passages: list[str]
    # Whether the first passage answers the question. The others never do.
    is_answered: bool


def passage(title: str, heading: str, sentence: str) -> str:
    """As `Passage::for_reranker` has it."""
    parts = (part + "." * part[-1].isalnum() for part in (title, heading) if part)
    return " ".join([*parts, sentence])


def words(text: str) -> set[str]:
    return {word[:5] for word in WORD.findall(text.lower())}


def nearest(question: str, passages: list[str], count: int, random: Random) -> list[str]:
    """Those that share the most words with the question, since retrieval would propose them."""
    shuffled = random.sample(passages, len(passages))
    return sorted(shuffled, key=lambda own: -len(words(own) & words(question)))[:count]


def unmeasured(lessons: list[Lesson]) -> list[Lesson]:
    sites = ROOT.glob("bench/search/sites/*.tsv")
    measured = {letters(row["question"]) for path in sites for row in table(path)}
    return [lesson for lesson in lessons if letters(lesson.question) not in measured]


def retrieved(rows: list[Row], count: int, random: Random) -> list[Lesson]:
    """Questions with `count` of our own retrieval's candidates, from bench/search/lessons.mjs."""
    made = []
    for row in rows:
        right = [own["text"] for own in row["candidates"] if own["answers"]]
        # A neighbour of the answer is neither right nor wrong, since its quote holds the answer.
        wrong = [own["text"] for own in row["candidates"] if not own["is_quoted"]]
        chosen = random.sample(right, len(right))[:1] + random.sample(wrong, len(wrong))
        if chosen and bool(right) == row["answerable"]:
            made.append(Lesson(row["question"], chosen[:count], row["answerable"]))
    return unmeasured(made)


def shops(random: Random) -> list[Lesson]:
    """Model-written businesses, asked as customers type."""
    made = []
    for line in (line for path in sorted(DATA.glob("*.jsonl")) for line in path.open()):
        site = json.loads(line)
        facts = site["facts"]
        for fact in facts:
            for question in fact[3]:
                others = random.sample([own for own in facts if own is not fact], SHOP_PASSAGES + 4)
                # Those of its own page are the hardest to tell from it.
                near = [own for own in others if own[0] == fact[0]]
                chosen = [fact, *near, *(own for own in others if own not in near)][:SHOP_PASSAGES]
                made.append(Lesson(question, [passage(*own[:3]) for own in chosen], True))
        for question in site["unanswered"] * 2:
            asked = set(question.lower().split())
            others = random.sample(facts, 2 * SHOP_PASSAGES)
            shared = [len(asked & set(own[2].lower().split())) for own in others]
            closest = sorted(range(len(others)), key=shared.__getitem__)[-SHOP_PASSAGES:]
            made.append(Lesson(question, [passage(*others[at][:3]) for at in closest], False))
    return unmeasured(made)


def manuals(name: str, random: Random) -> list[Lesson]:
    """Model-written manuals and policies, with questions that a sentence only seems to answer."""
    rows, made = table(DATA / f"{name}.tsv"), []
    for row in rows:
        own = passage(row["title"], row["heading"], row["sentence"])
        siblings = [each for each in rows if each["title"] == row["title"] and each is not row]
        others = [passage(each["title"], each["heading"], each["sentence"]) for each in siblings]
        for question in row["questions"].split("|"):
            wrong = nearest(question, others, PASSAGES - 1, random)
            # A real heading often says little, so the sentence has to answer by itself too.
            heading = row["heading"] if random.random() < 0.6 else ""
            right = passage(row["title"], heading, row["sentence"])
            made.append(Lesson(question, [right, *wrong], True))
        for question in row["near_misses"].split("|"):
            made.append(Lesson(question, [own, *nearest(question, others, 1, random)], False))
    return unmeasured(made)


def businesses(folder: Path, count: int, random: Random) -> list[Lesson]:
    """People's questions to hotels and restaurants. A near miss is another business's answer."""
    rows, by_business = table(folder / "faqs.tsv"), defaultdict(list)
    for row in rows:
        by_business[row["business"]].append(row)
    made = []
    for row in random.sample(rows, count):
        name, question = row["business"].title(), row["question"]
        topic = words(question + " " + row["text"]) - words(name) - words("does have there your")
        # A business often answers one question twice, so a wrong passage must have another topic.
        own = by_business[row["business"]]
        apart = [each for each in own if not topic & words(each["question"] + " " + each["text"])]
        wrong = [
            passage(name, "", each["text"]) for each in random.sample(apart, min(2, len(apart)))
        ]
        if words(name) and words(name) <= words(question):
            rivals = [
                each
                for each in random.sample(rows, 60)
                if not words(each["business"]) & words(name)
            ]
            rival = max(rivals, key=lambda each: len(topic & words(each["question"])))
            wrong = [passage(rival["business"].title(), "", rival["text"]), *wrong[:1]]
        made.append(Lesson(question, [passage(name, "", row["text"]), *wrong], True))
    return made


def messages(pages: Path, rows: list[dict[str, str]], random: Random) -> list[Lesson]:
    """Customers' own messages. One whose intent has no paragraph in `pages` is left out."""
    answers = {
        row["intent"]: passage(row["title"], row["heading"], row["text"]) for row in table(pages)
    }
    made = []
    for row in rows:
        right = [answers[row["label"]]] if row["label"] in answers else []
        if right or row["label"] == OUT_OF_SCOPE:
            others = [own for own in answers.values() if own not in right]
            wrong = nearest(row["text"], others, PASSAGES - len(right), random)
            made.append(Lesson(row["text"], right + wrong, bool(right)))
    return made


def customers(folder: Path, random: Random) -> list[Lesson]:
    """The live chat of one shop of HINT3, with at most twelve messages for each intent."""
    by_intent = defaultdict(list)
    for row in table(folder / "customers.tsv"):
        if row["shop"] == "curekart" and len(row["text"]) < 120:
            by_intent[row["label"]].append(row)
    rows = [
        row
        for label, own in by_intent.items()
        for row in own[::-1][: None if label == OUT_OF_SCOPE else 12]
    ]
    return messages(ROOT / "bench/search/shops/curekart.tsv", rows, random)


def bank(folder: Path, count: int, random: Random) -> list[Lesson]:
    """Questions to a bank, whose intents are close to each other."""
    rows = [row for row in table(folder / "banking77_train.tsv") if len(row["text"]) < 70]
    return random.sample(messages(DATA / "bank.tsv", rows, random), count)
