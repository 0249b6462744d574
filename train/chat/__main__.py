"""Trains Granite's chat adapter, and writes it in PEFT's format."""

import argparse
import time
from pathlib import Path
from random import Random
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from safetensors.torch import load, save_file
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from precision import PRODUCTS

from . import corpus
from .compose import Composer
from .corpus import Conversation
from .own_answers import own_answers
from .prefix_tree import PrefixTree

BASE = "ibm-granite/granite-4.0-350m"
WEIGHTS = "adapter_model.safetensors"
SEED = 1
LEARNING_RATE = 1.2e-3
WARM_UP = 0.02
# The dialogues of each pass. The free ones teach manner, but a model that ends on them reaches for
# specifics that it does not know.
PASSES = (corpus.FREE, corpus.PLAIN)
# The share of the last pass that the closing stage replays, and its learning rate.
REPLAYED = 0.07
CLOSING_RATE = 3e-4
# Short conversations are packed up to this length. A business is a tree of its own.
TREE_TOKENS = 400
TREES_A_STEP = 2
CHECKPOINT_EVERY = 20


def lora_config() -> LoraConfig:
    """As much as fits 4 MB in f16. Leaving out the first layers also spares their backward pass."""
    return LoraConfig(
        r=8,
        lora_alpha=16,
        target_modules=["q_proj", "v_proj", "o_proj", "input_linear", "output_linear"],
        layers_to_transform=list(range(10, 28)),
        task_type="CAUSAL_LM",
    )


def tree_of(tokenizer: Any, conversations: list[Conversation]) -> PrefixTree:
    tree = PrefixTree(tokenizer)
    for conversation in conversations:
        tree.add(conversation)
    return tree


def pack(tokenizer: Any, groups: list[list[Conversation]], random: Random) -> list[PrefixTree]:
    random.shuffle(groups)
    trees = [tree_of(tokenizer, group) for group in groups if len(group) > 1]
    filling: dict[str | None, PrefixTree] = {}
    for conversation in (group[0] for group in groups if len(group) == 1):
        tree = filling.setdefault(conversation.system, PrefixTree(tokenizer))
        tree.add(conversation)
        if len(tree) >= TREE_TOKENS:
            trees.append(filling.pop(conversation.system))
    trees += filling.values()
    random.shuffle(trees)
    print(f"{sum(map(len, groups))} conversations, {sum(map(len, trees))} tokens", flush=True)
    return trees


def save(model: Any, out: Path) -> None:
    config = model.peft_config["default"]
    config.base_model_name_or_path = BASE
    config.save_pretrained(out)
    weights = {name: tensor.half() for name, tensor in get_peft_model_state_dict(model).items()}
    save_file(weights, out / WEIGHTS)


def train_step(model: Any, optimizer: Any, trees: list[PrefixTree], rate: float) -> float:
    targets, loss = sum(len(tree.targets) for tree in trees), 0.0
    for tree in trees:
        share = tree.loss(model.get_base_model()) / targets
        share.backward()
        loss += share.item()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.param_groups[0]["lr"] = rate
    optimizer.step()
    optimizer.zero_grad()
    return loss


def train(model: Any, passes: list[list[PrefixTree]], most_rate: float, out: Path) -> None:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0.0)
    start = time.monotonic()
    for number, trees in enumerate(passes):
        for step, at in enumerate(range(0, len(trees), TREES_A_STEP), 1):
            done = (number + at / len(trees)) / len(passes)
            rate = most_rate * min(done / WARM_UP, 1 - done)
            with disable_input_dtype_casting(model):
                loss = train_step(model, optimizer, trees[at : at + TREES_A_STEP], rate)
            minutes = (time.monotonic() - start) / 60
            print(f"{done:.1%}: loss {loss:.2f}, {minutes:.1f} min", flush=True)
            if step % CHECKPOINT_EVERY == 0:
                save(model, out)
    save(model, out)


def compose_pass(
    files: tuple[str, ...], tasks: dict[str, list[list[str]]], random: Random
) -> list[list[Conversation]]:
    groups: list[list[Conversation]] = []
    for language in corpus.LANGUAGES:
        composer = Composer(language, corpus.dialogues(language, files), random)
        groups += composer.compose(tasks[language])
    return groups


def main_stage(base: Any, tokenizer: Any, out: Path) -> None:
    tasks = {
        language: own_answers(base, tokenizer, language, corpus.tasks(language))
        for language in corpus.LANGUAGES
    }
    random = Random(SEED)
    passes = [pack(tokenizer, compose_pass(files, tasks, random), random) for files in PASSES]
    torch.manual_seed(SEED)
    train(get_peft_model(base, lora_config()), passes, LEARNING_RATE, out)


def closing_stage(base: Any, tokenizer: Any, out: Path) -> None:
    """Goes on from the adapter in `out`, which is sorry for good news that sounds like trouble."""
    random = Random(SEED + 1)
    groups = compose_pass(corpus.PLAIN, {language: [] for language in corpus.LANGUAGES}, random)
    groups = random.sample(groups, round(REPLAYED * len(groups)))
    for language in corpus.LANGUAGES:
        groups += [[Conversation(None, row)] for row in corpus.rows(language, "closing")]
    model = PeftModel.from_pretrained(base, out, is_trainable=True)
    before = load((out / WEIGHTS).read_bytes())
    train(model, [pack(tokenizer, groups, random)], CLOSING_RATE, out)
    # So short a stage is noisy. Halfway back, its lesson stays and less else has changed.
    after = load((out / WEIGHTS).read_bytes())
    save_file({name: (before[name] + after[name]) / 2 for name in after}, out / WEIGHTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default=BASE, help="a folder with the same weights")
    parser.add_argument("--from-stage", type=int, choices=[1, 2], default=1)
    arguments = parser.parse_args()
    tokenizer = PreTrainedTokenizerFast.from_pretrained(arguments.base)
    for stage in (main_stage, closing_stage)[arguments.from_stage - 1 :]:
        base = AutoModelForCausalLM.from_pretrained(
            arguments.base, dtype=PRODUCTS, attn_implementation="eager"
        )
        stage(base, tokenizer, arguments.out)


if __name__ == "__main__":
    main()
