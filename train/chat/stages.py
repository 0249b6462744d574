"""What the adapter reads in each stage of its training."""

from pathlib import Path
from random import Random

from . import corpus, public
from .compose import Composer
from .corpus import Conversation
from .variety import varied

# The shares of the first stage's facts, lists and requests, and of its small talk and other
# languages, that the second stage repeats.
SKILLS_REPLAYED = 0.17
TALK_REPLAYED = 0.2
# The shares of the businesses, and of all the second stage, that the last stage repeats.
BUSINESSES_REVIEWED = 0.22
PLAIN_REVIEWED = 0.14
# How many names it repeats in each language.
NAMES_REVIEWED = 24

Groups = list[list[Conversation]]


def requests(folder: Path, language: str) -> list[list[str]]:
    own = corpus.rows(language, "requests") + corpus.rows(language, "questions")
    return own + [[text] for text in public.requests(folder) if language == "en"]


def free(folder: Path, random: Random) -> Groups:
    """Varied replies, which teach the feelings and what matters in a message."""
    groups: Groups = []
    for language in corpus.LANGUAGES:
        said = public.dialogues(folder, language, "replies") + corpus.dialogues(language)
        composer = Composer(language, varied(said), random)
        groups += composer.skills(requests(folder, language)) + composer.conversations()
    return groups


def plain(folder: Path, random: Random) -> Groups:
    """Replies in a few forms. A small model that ends on free ones asks senseless questions."""
    groups: Groups = []
    for language in corpus.LANGUAGES:
        said = public.dialogues(folder, language, "plain-replies") + corpus.rows(language, "plain")
        replayed = corpus.rows(language, "small-talk") if said else corpus.dialogues(language)
        replayed += corpus.rows(language, "pleasantries")
        said += random.sample(replayed, round(TALK_REPLAYED * len(replayed)))
        composer = Composer(language, varied(said), random)
        groups += composer.conversations()
        groups += composer.share_of(composer.skills(requests(folder, language)), SKILLS_REPLAYED)
        groups += [
            [Conversation(None, row, learns_last_only=True)]
            for row in corpus.rows(language, "plain-follow-ups")
        ]
    return groups


def review(folder: Path, random: Random) -> Groups:
    """Facts and names once more, as the other stages wear them down."""
    earlier = plain(folder, random)
    groups = random.sample(earlier, round(PLAIN_REVIEWED * len(earlier)))
    for language in corpus.LANGUAGES:
        composer = Composer(
            language, corpus.rows(language, "plain") or plain_talk(folder, language), random
        )
        businesses = composer.share_of(corpus.businesses(language), BUSINESSES_REVIEWED)
        groups += [composer.questions_to(business) for business in businesses]
        names = [memory for memory in composer.memories if memory.subject == "name"]
        groups += [[composer.in_window([memory])] for memory in names[:NAMES_REVIEWED]]
    return groups


def plain_talk(folder: Path, language: str) -> list[list[str]]:
    return public.dialogues(folder, language, "plain-replies") or corpus.dialogues(language)
