"""Chooses which of the base model's 250,000 pieces emo-mini keeps, and tokenises with them."""

import json
import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from pathlib import Path

import wordfreq
from tokenizers import Tokenizer, models, pre_tokenizers

PIECES = 56_000
START, END, UNKNOWN, SPECIAL = 0, 2, 3, 4
# How much the text of each language counts.
SHARES = {"en": 3.0, "de": 1.0, "es": 1.0, "fr": 1.0, "pt": 0.8, "it": 0.6, "nl": 0.1}
SHARES |= {"ru": 0.06, "ko": 0.05}
WORDS = 60_000
OUR_ROWS_SHARE = 2.0
# Chinese and Japanese pieces span words, so the tokenizer's own frequencies rank them.
UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
UNSPACED_SHARE = 2.5
CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")


def normalised(text: str) -> str:
    """As the engine's `Unigram` has it: one letter case, and a hashtag's words apart."""
    words = unicodedata.normalize("NFKC", text).split()
    apart = (CAMEL_HUMP.sub(" ", word) if word.startswith("#") else word for word in words)
    return " ".join(apart).lower()


class Vocabulary:
    def __init__(self, published: Path, kept: list[int] | None = None) -> None:
        self.all: list[list[str | float]] = json.loads(published.read_text())["model"]["vocab"]
        self.kept = kept or list(range(len(self.all)))
        pieces = [(str(self.all[at][0]), float(self.all[at][1])) for at in self.kept]
        # A text that spells a special piece stays text.
        pieces[:SPECIAL] = [(f" {at}", 0.0) for at in range(SPECIAL)]
        self.tokenizer = Tokenizer(models.Unigram(pieces, UNKNOWN, False))
        self.tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
        )

    def pieces(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(normalised(text)).ids)

    def encode(self, text: str) -> list[int]:
        return [START, *self.pieces(text), END]

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """The code points of `text` at which each piece starts and ends."""
        plain = normalised(text)
        offsets = list(self.tokenizer.encode(plain).offsets)
        if len(plain) == len(text):
            return offsets
        lengths = [len(normalised(text[:end] + ".")) - 1 for end in range(len(text) + 1)]
        return [
            (bisect_right(lengths, start) - 1, bisect_left(lengths, end)) for start, end in offsets
        ]

    def to_bitmap(self) -> bytes:
        """A bit for each published piece, lowest first, which is set if the piece stays."""
        return sum(1 << at for at in self.kept).to_bytes(len(self.all) // 8 + 1, "little")


def from_bitmap(published: Path, bitmap: bytes) -> Vocabulary:
    kept = [at for at in range(8 * len(bitmap)) if bitmap[at // 8] >> at % 8 & 1]
    return Vocabulary(published, kept)


def is_letter_or_sign(piece: str) -> bool:
    """Single Latin letters, kana, signs and emoji all stay, so that they are never unknown."""
    if len(piece) != 1:
        return False
    return piece < "\u0180" or "\u3040" <= piece <= "\u30ff" or unicodedata.category(piece) == "So"


def choose_pieces(published: Path, texts: list[str]) -> Vocabulary:
    """Keeps the pieces that text in our languages uses most."""
    whole = Vocabulary(published)
    uses: list[tuple[float, dict[int, float]]] = []
    for language, share in SHARES.items():
        counts: dict[int, float] = {}
        frequencies = wordfreq.get_frequency_dict(language)
        for word in wordfreq.top_n_list(language, WORDS):
            for piece in whole.pieces(word):
                counts[piece] = counts.get(piece, 0.0) + frequencies[word]
        uses.append((share, counts))
    ours = Counter(piece for text in texts for piece in whole.pieces(text))
    uses.append((OUR_ROWS_SHARE, {piece: count - 0.9 for piece, count in ours.items()}))
    unspaced = {at for at, (piece, _) in enumerate(whole.all) if UNSPACED.search(str(piece))}
    uses.append((UNSPACED_SHARE, {at: math.exp(float(whole.all[at][1])) for at in unspaced}))

    worth = [0.0] * len(whole.all)
    for share, counts in uses:
        total = sum(counts.values())
        for piece, count in counts.items():
            worth[piece] += share * count / total
    for at, (spelling, _) in enumerate(whole.all):
        text = str(spelling)
        if at < SPECIAL or (is_letter_or_sign(text) and normalised(text) == text):
            worth[at] = math.inf
    ranked = sorted(range(len(worth)), key=lambda at: -worth[at])
    return Vocabulary(published, sorted(ranked[:PIECES]))
