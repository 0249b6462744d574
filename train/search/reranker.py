"""Trains the rerankers' adapters to tell an answer from a near miss."""

import argparse
from pathlib import Path
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from descent import descend
from precision import PRODUCTS
from search import lessons
from search.lessons import Lesson

ENGLISH = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
RANK = 16
QUESTIONS_A_STEP = 8
# A step's pairs go through the model in groups of this many, by length, so that little is padding.
GROUP = 8
SEED = 1


def logits_of(model: Any, tokenizer: Any, step: list[Lesson]) -> list[Any]:
    pairs = [(lesson.question, own) for lesson in step for own in lesson.passages]
    order = torch.tensor([len(ids) for ids in tokenizer(pairs).input_ids]).argsort()
    groups = ([pairs[at] for at in group] for group in order.split(GROUP))
    inputs = (tokenizer(group, padding=True, return_tensors="pt") for group in groups)
    logits = torch.cat([model(**own).logits.float()[:, 0] for own in inputs])[order.argsort()]
    return list(logits.split([len(lesson.passages) for lesson in step]))


def loss_of(model: Any, tokenizer: Any, step: list[Lesson], without_answer: float) -> Any:
    """Softmax over the passages and "none", whose logit is 0.

    `without_answer` weighs the same question on a site that lacks its answer, which is a near miss.
    """
    losses = []
    for lesson, logits in zip(step, logits_of(model, tokenizer, step), strict=True):
        loss = F.pad(logits, (1, 0)).logsumexp(0)
        if lesson.is_answered:
            loss = loss - logits[0] + without_answer * F.pad(logits[1:], (1, 0)).logsumexp(0)
        losses.append(loss)
    return torch.stack(losses).mean()


def teach(model: Any, base: str, rows: list[Lesson], rate: float, without_answer: float) -> None:
    tokenizer, rows = AutoTokenizer.from_pretrained(base), Random(SEED).sample(rows, len(rows))
    steps = [rows[at : at + QUESTIONS_A_STEP] for at in range(0, len(rows), QUESTIONS_A_STEP)]
    weights = [own for own in model.eval().parameters() if own.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=rate, fused=True)
    descend(
        optimizer,
        steps,
        lambda step: loss_of(model, tokenizer, step, without_answer),
        warm_up=30,
        clip=1.0,
    )


def published(base: str) -> Any:
    return AutoModelForSequenceClassification.from_pretrained(base, dtype=PRODUCTS)


def adapted(base: str, layers: str) -> Any:
    modules = rf".*layer\.({layers})\..*(query|key|value|dense)"
    return get_peft_model(
        published(base), LoraConfig(r=RANK, lora_alpha=RANK, target_modules=modules)
    )


def save(model: Any, folder: Path) -> None:
    model.half().save_pretrained(folder)
    (folder / "README.md").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--first-pass", type=Path, help="an English adapter that has had its first pass"
    )
    arguments, random = parser.parse_args(), Random(SEED)
    torch.manual_seed(SEED)
    shops, customers = lessons.shops(random), lessons.customers(arguments.data, random)
    manuals = lessons.manuals("manuals", random)
    businesses, bank = (
        lessons.businesses(arguments.data, 600, random),
        lessons.bank(arguments.data, 400, random),
    )

    if arguments.first_pass:
        model = PeftModel.from_pretrained(
            published(ENGLISH), arguments.first_pass, is_trainable=True
        )
    else:
        model = adapted(ENGLISH, "[1-5]")
        teach(model, ENGLISH, shops, rate=1e-3, without_answer=0.0)
    rows = [
        *manuals,
        *lessons.manuals("manuals", random),
        *customers,
        *businesses,
        *bank,
        *random.sample(shops, 300),
    ]
    teach(model, ENGLISH, rows, rate=5e-4, without_answer=0.3)
    save(model, arguments.out / "reranker")

    # What it learns in English carries over to Chinese, of which there is less.
    model = adapted(MULTILINGUAL, "[5-9]|1[01]")
    chinese = [*lessons.manuals("manuals-zh", random), *lessons.manuals("manuals-zh", random)]
    rows = [
        *chinese,
        *manuals,
        *random.sample(shops, 600),
        *random.sample(customers, 150),
        *businesses[:100],
    ]
    teach(model, MULTILINGUAL, rows, rate=1e-3, without_answer=0.3)
    save(model, arguments.out / "multilingual-reranker")


if __name__ == "__main__":
    main()
