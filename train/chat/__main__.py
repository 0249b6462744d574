"""Trains Granite's chat adapter, and writes it in PEFT's format."""

import argparse
import time
from pathlib import Path
from random import Random
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from . import corpus
from .compose import Composer, with_label
from .corpus import Conversation, Dialogue
from .own_answers import own_answers
from .polish import pleasantry_groups, polish_groups
from .prefix_tree import PrefixTree

BASE = "ibm-granite/granite-4.0-350m"
SEED = 1
LEARNING_RATE = 1e-3
# The learning rate of each later stage, and the share of businesses and memories that it replays.
POLISH = {2: (7e-4, 0.05), 3: (3e-4, 0.13), 4: (5e-4, 0.035)}
WARM_UP_STEPS = 12
# Short conversations are packed up to this length. A step is one such tree or one business.
TREE_TOKENS = 330
HELD_OUT_EVERY = 25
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
    save_file(weights, out / "adapter_model.safetensors")


def train(model: Any, trees: list[PrefixTree], rate: float, out: Path) -> None:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=rate, betas=(0.9, 0.98), weight_decay=0.0)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / len(trees))
    )
    start = time.monotonic()
    for step, tree in enumerate(trees, 1):
        loss = tree.loss(model.get_base_model()) / len(tree.targets)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        minutes = (time.monotonic() - start) / 60
        print(f"step {step} of {len(trees)}: loss {loss.item():.2f}, {minutes:.1f} min", flush=True)
        if step % CHECKPOINT_EVERY == 0 or step == len(trees):
            save(model, out)


def compare_labels(model: Any, tokenizer: Any, held_out: list[Dialogue]) -> None:
    """Says whether the model writes held-out replies better when told the message's label."""
    for name, form in (("without", lambda each: each.messages), ("with", with_label)):
        trees = [tree_of(tokenizer, [Conversation(None, form(each))]) for each in held_out]
        with torch.no_grad():
            loss = sum(tree.loss(model.get_base_model()).item() for tree in trees)
        tokens = sum(len(tree.targets) for tree in trees)
        print(f"{len(trees)} held-out dialogues {name} their label: loss {loss / tokens:.3f}")


def first_stage(base: Any, tokenizer: Any, out: Path) -> None:
    random = Random(SEED)
    groups: list[list[Conversation]] = []
    held_out: list[Dialogue] = []
    for language in corpus.LANGUAGES:
        dialogues = corpus.dialogues(language)
        held_out += [each for each in dialogues if each.label][::HELD_OUT_EVERY]
        dialogues = [each for each in dialogues if each not in held_out]
        groups += Composer(language, dialogues, random).compose()
        answers = own_answers(base, tokenizer, language, corpus.tasks(language))
        groups += [[answer] for answer in answers]
    trees = pack(tokenizer, groups, random)
    model = get_peft_model(base, lora_config())
    train(model, trees, LEARNING_RATE, out)
    compare_labels(model, tokenizer, held_out)


def later_stage(stage: int, base: Any, tokenizer: Any, out: Path) -> None:
    """Goes on from the adapter in `out`."""
    random = Random(SEED + stage - 1)
    rate, replayed = POLISH[stage]
    if stage == max(POLISH):
        groups = pleasantry_groups(replayed, random)
    else:
        groups = polish_groups(base, tokenizer, replayed, random)
    trees = pack(tokenizer, groups, random)
    train(PeftModel.from_pretrained(base, out, is_trainable=True), trees, rate, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default=BASE, help="a folder with the same weights")
    parser.add_argument("--from-stage", type=int, choices=[1, *POLISH], default=1)
    arguments = parser.parse_args()
    tokenizer = PreTrainedTokenizerFast.from_pretrained(arguments.base)
    for stage in range(arguments.from_stage, max(POLISH) + 1):
        torch.manual_seed(SEED)
        base = AutoModelForCausalLM.from_pretrained(arguments.base, dtype=torch.float32)
        if stage == 1:
            first_stage(base, tokenizer, arguments.out)
        else:
            later_stage(stage, base, tokenizer, arguments.out)


if __name__ == "__main__":
    main()
