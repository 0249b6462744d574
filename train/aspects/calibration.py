"""Calibrates the head on reviews that it was not trained on, and scores it there."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

from emo.network import batches

from .model import Model
from .questions import question
from .reviews import LABELS, Review

THRESHOLDS = [0.25, 0.3, 0.35, 0.4, 0.45, 0.5]


@dataclass
class Answers:
    """One row for each review and each aspect of its domain."""

    domains: list[str]
    presence: Any
    logits: Any
    # Which labels are right. None is, if the review does not speak of the aspect.
    right: Any


@dataclass
class Calibration:
    scale: float
    bias: float
    # This multiplies the labels' logits.
    sharpness: float


def answers_to(model: Model, reviews: list[Review]) -> Answers:
    model.read([review.text for review in reviews])
    domains, presences, all_logits, right = [], [], [], []
    for group in batches([model.texts[review.text].offsets for review in reviews], 1024):
        own = [reviews[row] for row in group]
        asked = [
            [
                question(each, key, model.asker.name_for(names, each.language))
                for key, names in each.names.items()
            ]
            for each in own
        ]
        with torch.no_grad():
            presence, logits, _ = model.answer([each.text for each in own], asked)
        for row, questions in enumerate(asked):
            domains += [own[row].domain] * len(questions)
            presences.append(presence[row, : len(questions)])
            all_logits.append(logits[row, : len(questions)])
            right += [[label in each.labels for label in range(len(LABELS))] for each in questions]
    return Answers(domains, torch.cat(presences), torch.cat(all_logits), torch.tensor(right))


def calibrate(answers: Answers) -> Calibration:
    """Platt scaling for presence, and a temperature for the labels."""
    weights, spoken = torch.tensor([1.0, 0.0, 1.0], requires_grad=True), answers.right.any(1)
    optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Any:
        optimizer.zero_grad()
        presence = weights[0] * answers.presence + weights[1]
        shares = (weights[2] * answers.logits).softmax(1)
        total = F.binary_cross_entropy_with_logits(presence, spoken.float())
        total = total - (shares * answers.right).sum(1)[spoken].log().mean()
        total.backward()
        return total

    optimizer.step(loss)
    return Calibration(*weights.tolist())


def print_scores(answers: Answers, calibration: Calibration) -> None:
    shares, labels = (calibration.sharpness * answers.logits).softmax(1).max(1)
    confidence = shares * (calibration.scale * answers.presence + calibration.bias).sigmoid()
    is_right, rows = answers.right.gather(1, labels[:, None])[:, 0], defaultdict(list)
    for row, domain in enumerate(answers.domains):
        rows[domain].append(row)
    print(f"{calibration}; F1 from a confidence of {THRESHOLDS}")
    for domain, own in sorted(rows.items()):
        found = confidence[own] >= torch.tensor(THRESHOLDS)[:, None]
        scores = (
            200 * (found & is_right[own]).sum(1) / (found.sum(1) + answers.right[own].any(1).sum())
        )
        print(f"{domain}: {', '.join(f'{score:.1f}' for score in scores)}", flush=True)
