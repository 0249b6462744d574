"""Keeps any one sentence from becoming a template."""

import re
from collections import Counter

MOST_USES = 3
SENTENCE = re.compile(r"[^.!?。！？]+")


def varied(dialogues: list[list[str]]) -> list[list[str]]:
    """Leaves out each dialogue with a sentence that earlier replies have used up."""
    uses: Counter[str] = Counter()
    kept = []
    for dialogue in dialogues:
        sentences = {
            each.strip().lower() for reply in dialogue[1::2] for each in SENTENCE.findall(reply)
        }
        if all(uses[sentence] < MOST_USES for sentence in sentences):
            uses.update(sentences)
            kept.append(dialogue)
    return kept
