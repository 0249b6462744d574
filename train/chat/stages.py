"""What the adapter reads in each stage of its training."""

from pathlib import Path
from random import Random

from . import corpus, public
from .compose import HAND_OVER, Composer
from .corpus import Conversation, Extraction
from .variety import varied

# The shares of the first stage's facts, lists and requests, and of its small talk and other
# languages, that the second stage repeats.
SKILLS_REPLAYED = 0.3
TALK_REPLAYED = 0.2
# The shares of the businesses, and of those skills, that the last stage repeats.
BUSINESSES_REVIEWED = 0.08
SKILLS_REVIEWED = 0.1
# How many names it repeats in each language.
NAMES_REVIEWED = 10

Groups = list[list[Conversation]]


def requests(folder: Path, language: str) -> list[list[str]]:
    own = corpus.rows(language, "requests") + corpus.rows(language, "questions")
    return own + [[text] for text in public.requests(folder) if language == "en"]


def talk(folder: Path, language: str, name: str, random: Random) -> list[list[str]]:
    """A later stage's own dialogues, with some of the first stage's small talk."""
    said = public.dialogues(folder, language, f"{name}-replies") + corpus.rows(language, name)
    replayed = corpus.rows(language, "small-talk") if said else corpus.dialogues(language)
    replayed += corpus.rows(language, "pleasantries")
    return varied(said + random.sample(replayed, round(TALK_REPLAYED * len(replayed))))


def last_replies(dialogues: list[list[str]]) -> Groups:
    return [[Conversation(None, each, learns_last_only=True)] for each in dialogues]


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
        composer = Composer(language, talk(folder, language, "plain", random), random)
        groups += composer.conversations()
        groups += composer.share_of(composer.skills(requests(folder, language)), SKILLS_REPLAYED)
        groups += last_replies(corpus.rows(language, "plain-follow-ups"))
    return groups


def review(folder: Path, random: Random) -> Groups:
    """More plain replies, the cases that the model then gets wrong, and facts and names again."""
    groups: Groups = []
    for language in corpus.LANGUAGES:
        composer = Composer(language, talk(folder, language, "review", random), random)
        businesses = composer.share_of(corpus.businesses(language), BUSINESSES_REVIEWED)
        groups += [composer.questions_to(business) for business in businesses]
        names = [memory for memory in composer.memories if memory.subject == "name"]
        groups += [[composer.in_window([memory])] for memory in names[:NAMES_REVIEWED]]
        groups += composer.conversations()
        groups += composer.share_of(composer.skills(requests(folder, language)), SKILLS_REVIEWED)
        lists = corpus.rows(language, "paired-extractions")
        groups += [composer.extract(Extraction(**row)) for row in lists]
        groups += last_replies(
            corpus.rows(language, "review-follow-ups")
            + corpus.rows(language, "rewrites")
            + [[*row, HAND_OVER] for row in corpus.rows(language, "personal-requests")]
        )
    return groups
