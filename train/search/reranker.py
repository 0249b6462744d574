"""Trains the rerankers' adapters to tell an answer from a near miss.

It reads what bench/search/lessons.mjs prints.
"""

import argparse
import json
import sys
from pathlib import Path
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from descent import descend
from precision import PRODUCTS
from search import lessons
from search.lessons import Lesson, Row

ENGLISH = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
CHAT = "curekart"
RANK = 16
QUESTIONS_A_STEP = 8
# A step's pairs go through the model in groups of this many, by length, so that little is padding.
GROUP = 8
SEED = 1


def logits_of(model: Any, tokenizer: Any, step: list[Lesson]) -> list[Any]:
    pairs = [(lesson.question, own) for lesson in step for own in lesson.passages]
    order = torch.tensor([len(ids) for ids in tokenizer(pairs).input_ids]).argsort()
    groups = ([pairs[at] for at in group] for group in order.split(GROUP))
    # PyTorch compiles its kernels again for each shape, so there must be few.
    inputs = (
        tokenizer(group, padding=True, pad_to_multiple_of=8, return_tensors="pt")
        for group in groups
    )
    with torch.autocast("cpu", PRODUCTS, enabled=torch.float32 != PRODUCTS):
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
    """On a CPU, eager attention has much the faster backward pass."""
    model = AutoModelForSequenceClassification.from_pretrained(
        base, dtype=PRODUCTS, attn_implementation="eager"
    )
    # The classifier reads only the first token, so the last layer can drop the others early.
    model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(
        lambda _, states: tuple(own[:, :1] for own in states)
    )
    return model


def adapted(base: str, layers: str) -> Any:
    modules = rf".*layer\.({layers})\..*(query|key|value|dense)"
    return get_peft_model(
        published(base), LoraConfig(r=RANK, lora_alpha=RANK, target_modules=modules)
    )


def save(model: Any, folder: Path) -> None:
    model.half().save_pretrained(folder)
    (folder / "README.md").unlink()


def english_lessons(rows: list[Row], folder: Path, random: Random) -> list[Lesson]:
    """A question that comes twice has other wrong passages the second time."""
    documents = [row for row in rows if row["site"] != CHAT]
    return [
        *lessons.retrieved(documents * 2, 5, random),
        *lessons.retrieved([row for row in rows if row["site"] == CHAT], 4, random),
        *lessons.manuals("manuals", random),
        *random.sample(lessons.shops(random), 2200),
        *lessons.businesses(folder, 400, random),
        *lessons.bank(folder, 300, random),
    ]


def multilingual_lessons(folder: Path, random: Random) -> list[Lesson]:
    """What it learns in English carries over to Chinese, of which there is less."""
    return [
        *lessons.manuals("manuals-zh", random),
        *lessons.manuals("manuals-zh", random),
        *lessons.manuals("manuals", random),
        *random.sample(lessons.shops(random), 600),
        *random.sample(lessons.customers(folder, random), 150),
        *lessons.businesses(folder, 100, random),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments, rows = parser.parse_args(), [json.loads(line) for line in sys.stdin]
    torch.manual_seed(SEED)

    model = adapted(ENGLISH, "[1-5]")
    english = english_lessons(rows, arguments.data, Random(SEED))
    teach(model, ENGLISH, english, rate=6e-4, without_answer=0.2)
    save(model, arguments.out / "reranker")

    model = adapted(MULTILINGUAL, "[5-9]|1[01]")
    multilingual = multilingual_lessons(arguments.data, Random(SEED))
    teach(model, MULTILINGUAL, multilingual, rate=1e-3, without_answer=0.3)
    save(model, arguments.out / "multilingual-reranker")


if __name__ == "__main__":
    main()
