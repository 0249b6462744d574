"""The adapted encoder with its head, and their loss."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

from emo.mini.encoder import LAYERS, Encoder, padded
from emo.network import batches

from .head import FAR_BELOW, Head
from .questions import Asker, Question
from .reviews import LABELS

DROPOUT = 0.1
WORD_WEIGHT = 0.5
# The attention must lie within the marked words. This much of that loss also spreads it over them.
SPAN_WEIGHT, SPREAD = 0.5, 0.2
SMOOTHING = 0.05


@dataclass
class Text:
    """A text as the trained layers get it."""

    states: Any
    # The code point at which each token starts and ends.
    offsets: Any


class Model:
    def __init__(self, encoder: Encoder, asker: Asker, frozen: int) -> None:
        self.encoder, self.asker, self.frozen, self.head = encoder, asker, frozen, Head()
        self.texts: dict[str, Text] = {}

    def read(self, texts: list[str]) -> None:
        """Runs the frozen layers, once for all passes."""
        vocabulary, texts = self.encoder.vocabulary, sorted(set(texts) - set(self.texts))
        tokens = list(map(vocabulary.encode, texts))
        for group in batches(tokens, 512) if texts else []:
            with torch.no_grad():
                hidden, present = self.encoder.embed([tokens[row] for row in group])
                states = self.encoder.run(hidden, present, range(self.frozen)).half()
            for row, own in zip(group, states, strict=True):
                offsets = torch.tensor([(0, 0), *vocabulary.offsets(texts[row]), (0, 0)])
                self.texts[texts[row]] = Text(own[: len(tokens[row])], offsets)

    def answer(self, texts: list[str], asked: list[list[Question]]) -> tuple[Any, Any, Any]:
        hidden, present = padded([self.texts[text].states for text in texts])
        hidden = F.dropout(hidden.float(), DROPOUT, self.head.training)
        states = self.encoder.run(hidden, present, range(self.frozen, LAYERS))
        names, _ = padded(
            [torch.stack([self.asker.vector(each.name) for each in row]) for row in asked]
        )
        rivals, _ = padded([torch.tensor([not each.is_word for each in row]) for row in asked])
        return self.head(states, present, names, rivals)  # type: ignore[no-any-return]

    def loss(self, texts: list[str], asked: list[list[Question]]) -> Any:
        presence, logits, attention = self.answer(texts, asked)
        weights, shares = torch.zeros(presence.shape), torch.zeros(logits.shape)
        inside = torch.zeros(attention.shape, dtype=torch.bool)
        for row, (text, questions) in enumerate(zip(texts, asked, strict=True)):
            starts, ends = self.texts[text].offsets.T
            for column, question in enumerate(questions):
                weights[row, column] = WORD_WEIGHT if question.is_word else 1.0
                for label in question.labels:
                    shares[row, column, label] += 1 / len(question.labels)
                for start, end in question.spans:
                    inside[row, column, : len(starts)] |= (ends > start) & (starts < end)
        spoken = shares.sum(2)
        loss = F.binary_cross_entropy_with_logits(presence, spoken, reduction="none")
        shares = (1 - SMOOTHING) * shares + SMOOTHING / len(LABELS) * spoken[..., None]
        loss = loss - (shares * logits.log_softmax(2)).sum(2)
        within = attention.masked_fill(~inside, FAR_BELOW).logsumexp(2) * inside.any(2)
        spread = (attention * inside).sum(2) / inside.sum(2).clamp(min=1)
        loss = loss - SPAN_WEIGHT * ((1 - SPREAD) * within + SPREAD * spread)
        return (weights * loss).sum()
