"""The later stages: plain, predictable replies, which a model this small can get right.

The first stage teaches manner, but leaves the model reaching for specifics that it does not know.
"""

from random import Random
from typing import Any

from . import corpus
from .compose import Composer
from .corpus import Conversation, Dialogue
from .own_answers import own_answers

BRIEFLY = " Answer in two short sentences."
ADVICE_PROMPTS = 40


def polish_groups(
    base: Any, tokenizer: Any, replayed: float, random: Random
) -> list[list[Conversation]]:
    """`replayed` is the share of businesses and memories mixed in, lest they be forgotten."""
    groups: list[list[Conversation]] = []
    for language in corpus.LANGUAGES:
        plain = [Dialogue(row, None) for row in corpus.rows(language, "plain")]
        small_talk = [Dialogue(row, None) for row in corpus.rows(language, "small-talk")]
        composer = Composer(language, plain + random.sample(small_talk, len(plain) // 7), random)
        groups += composer.compose(replayed)
    # The base model gives sound advice in English, and none in Chinese.
    asked = [row[0] for row in corpus.rows("en", "advice")[:ADVICE_PROMPTS]]
    advice = own_answers(base, tokenizer, "en", asked, BRIEFLY)
    advice += [Conversation(None, row) for row in corpus.rows("zh", "plain-advice")]
    return groups + [[conversation] for conversation in advice]


def pleasantry_groups(replayed: float, random: Random) -> list[list[Conversation]]:
    """The last stage. After the plain replies, the model congratulates a user on the weather."""
    groups: list[list[Conversation]] = []
    for language in corpus.LANGUAGES:
        plain = corpus.rows(language, "plain")
        rows = corpus.rows(language, "pleasantries") + random.sample(plain, len(plain) // 7)
        composer = Composer(language, [Dialogue(row, None) for row in rows], random)
        groups += composer.compose(replayed)
    return groups
