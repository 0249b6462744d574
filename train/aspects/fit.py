"""Trains the adapter together with its head."""

from random import Random
from typing import Any

import torch

from descent import descend
from emo.network import batches

from .model import Model
from .reviews import Review

LEARNING_RATE, HEAD_RATE = 1.5e-3, 6e-4
WARM_UP_STEPS = 60
STEP_TOKENS = 640


def fit(model: Model, passes: list[list[Review]]) -> None:
    random, steps = Random(1), []
    for reviews in passes:
        model.read([review.text for review in reviews])
        # `batches` keeps the order of equal lengths, which would give a step one domain alone.
        reviews = random.sample(reviews, len(reviews))
        lengths = [model.texts[review.text].offsets for review in reviews]
        groups = [[reviews[row] for row in group] for group in batches(lengths, STEP_TOKENS)]
        steps += random.sample(groups, len(groups))
        print(f"{len(reviews)} reviews, {sum(map(len, lengths))} tokens", flush=True)
    reviews_a_step = sum(map(len, passes)) / len(steps)
    lora = model.encoder.unfreeze_lora(model.frozen)
    groups_of_weights = [{"params": lora}, {"params": model.head.parameters(), "lr": HEAD_RATE}]
    optimizer = torch.optim.AdamW(
        groups_of_weights, lr=LEARNING_RATE, betas=(0.9, 0.99), weight_decay=0.05, fused=True
    )

    def loss_of(reviews: list[Review]) -> Any:
        asked = list(map(model.asker.ask, reviews))
        return model.loss([review.text for review in reviews], asked) / reviews_a_step

    model.head.train()
    descend(optimizer, steps, loss_of, WARM_UP_STEPS, clip=5.0)
    model.head.eval()
