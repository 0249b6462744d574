"""Chooses what a review is asked about in one pass, as users would ask: some of its domain's
aspects under any of their names, aspects of other domains, and single things that it names."""

from collections import Counter
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
import wordfreq

from emo.mini.encoder import WIDTH, Encoder
from emo.mini.vocabulary import Vocabulary

from .reviews import MAMS, NAMED, Mention, Review, language_of

# The share of a domain's aspects that are asked, drawn for each review.
SHARES_ASKED = [1.0, 1.0, 0.7, 0.4]
OTHER_LANGUAGE, SECOND_NAME = 0.15, 0.05
STRANGERS, FREE_NAMES, ABSENT_WORDS = 3, 5, 2
# A stranger is another domain's aspect. Past this cosine to a mentioned one, it may be spoken of.
SAFE_LIKENESS = 0.3
# The frequencies between which a word is likely to be a thing.
RAREST_THING, COMMONEST_THING = 3e-7, 1.6e-4
# MAMS gives a mention to one aspect alone. Where that one is not asked, a user expects it under
# the broader one, and either answer will do under a neighbour.
BROADER = {"staff": "service"}
NEIGHBOURS = {"service": "staff", "place": "ambience", "ambience": "place", "menu": "food"}


@dataclass(frozen=True)
class Question:
    name: str
    # Empty if the review does not speak of it.
    labels: list[int]
    spans: list[tuple[int, int]]
    # A single word is asked apart from the aspects, so it takes nothing from them.
    is_word: bool = False


@cache
def things_in(text: str, vocabulary: Vocabulary) -> list[str]:
    """The words that may name a thing. In Chinese, the tokenizer's pieces stand in for words."""
    if language_of(text) == "zh":
        known, words = wordfreq.get_frequency_dict("zh"), vocabulary.tokenizer.encode(text).tokens
        words = [word for word in words if len(word) > 1]
    else:
        known, words = wordfreq.get_frequency_dict("en"), text.lower().split()
        words = [word for word in words if word.isalpha() and len(word) > 3]
    return [word for word in words if RAREST_THING < known.get(word, 0) < COMMONEST_THING]


def question(review: Review, key: str, name: str) -> Question:
    labels = review.labels(key)
    own = [each for each in review.mentions if each.key == key and each.label in labels]
    return Question(name, labels, [each.span for each in own if each.span])


def as_asked(review: Review, keys: list[str]) -> tuple[Review, list[str]]:
    """A review of MAMS for someone who asks only for `keys`, and those of them that are clear."""
    unasked = [each for each in review.mentions if each.key not in keys]
    moved = [Mention(BROADER[each.key], each.label) for each in unasked if each.key in BROADER]
    review = replace(review, mentions=review.mentions + moved)
    unclear = {NEIGHBOURS.get(each.key) for each in unasked}
    return review, [key for key in keys if review.labels(key) or key not in unclear]


class Asker:
    def __init__(self, reviews: list[Review], encoder: Encoder) -> None:
        self.random, self.encoder = Random(1), copy(encoder)
        self.encoder.lora = {}
        headers = {(review.domain, *review.names): review.names for review in reviews}.values()
        headers_with = Counter(key for names in headers for key in names)
        rare = [names[key] for names in headers for key in names if headers_with[key] < 3]
        self.strangers = sorted({name for names in rare for name in names})
        self.free_names = sorted(
            key for each in reviews if each.domain == NAMED for key in each.names
        )
        self.words = sorted({word for review in reviews for word, _ in self.words_in(review)})
        names = {name for review in reviews for each in review.names.values() for name in each}
        known = sorted(names | set(self.words))
        states = self.encoder.read(known)
        self.centre = states.mean(0)
        self.vectors = dict(zip(known, F.normalize(states - self.centre), strict=True))

    def vector(self, name: str) -> Any:
        """The plain encoder reads a name, so one that training never saw is no different."""
        if name not in self.vectors:
            self.vectors[name] = F.normalize(self.encoder.read([name]) - self.centre)[0]
        return self.vectors[name]

    def words_in(self, review: Review) -> list[tuple[str, Mention]]:
        return [
            (word, mention)
            for mention in review.mentions
            if mention.span
            for word in things_in(review.text[slice(*mention.span)], self.encoder.vocabulary)
        ]

    def name_for(self, names: list[str], language: str) -> str:
        own = [name for name in names if language_of(name) == language]
        return self.random.choice(own if own and self.random.random() > OTHER_LANGUAGE else names)

    def unlike(self, names: list[str], count: int, review: Review, near: Any) -> list[str]:
        """Of `count` names drawn, those that are like none of the vectors `near`."""
        drawn, text = self.random.sample(names, count), review.text.lower()
        likeness = torch.stack([self.vectors[name] for name in drawn]) @ near.T
        safe = (likeness < SAFE_LIKENESS).all(1).tolist()
        return [
            name for name, is_safe in zip(drawn, safe, strict=True) if is_safe and name not in text
        ]

    def ask(self, review: Review) -> list[Question]:
        random, language = self.random, review.language
        share = 1.0 if review.domain == NAMED else random.choice(SHARES_ASKED)
        keys = random.sample(list(review.names), round(share * len(review.names)))
        if review.domain == MAMS:
            review, keys = as_asked(review, keys)
        keys += [key for key in keys if random.random() < SECOND_NAME]
        asked = [question(review, key, self.name_for(review.names[key], language)) for key in keys]
        words = self.words_in(review)
        spoken = [name for each in review.mentions for name in review.names[each.key][:3]]
        spoken += [word for word, _ in words]
        near = torch.stack([torch.zeros(WIDTH), *map(self.vector, spoken)])
        asked += [
            Question(name, [], []) for name in self.unlike(self.strangers, STRANGERS, review, near)
        ]
        if review.domain == NAMED:
            absent = self.unlike(self.free_names, FREE_NAMES, review, near)
            asked += [Question(name, [], []) for name in absent]
        if words:
            word, mention = random.choice(words)
            asked.append(Question(word, [mention.label], [mention.span or (0, 0)], True))
            absent = self.unlike(self.words, ABSENT_WORDS, review, near)
            asked += [Question(name, [], [], True) for name in absent]
        return asked
