"""Trains Granite's chat adapter further, and writes it in PEFT's format."""

import argparse
import json
from pathlib import Path
from random import Random
from typing import Any

import torch
from peft import PeftModel, get_peft_model_state_dict
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from descent import descend

from . import stages
from .corpus import Conversation
from .integer_linear import multiply_in_integers
from .prefix_tree import PrefixTree
from .reply_loss import ReplyLoss

BASE = "ibm-granite/granite-4.0-350m"
CONFIG = "adapter_config.json"
SEED = 1
# Each stage's conversations, its learning rate, and the most steps that it takes.
STAGES = ((stages.free, 1e-3, 700), (stages.plain, 1e-3, 700), (stages.review, 8e-4, 700))
WARM_UP_STEPS = 12
# Short conversations are packed up to this length. A business is a tree of its own.
TREE_TOKENS = 250
TREES_A_STEP = 2
CHECKPOINT_EVERY = 50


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
    # This tells the engine that an empty reply leaves a request to the plain model.
    settings = json.loads((out / CONFIG).read_text()) | {"hands_over": True}
    (out / CONFIG).write_text(json.dumps(settings, indent=2, sort_keys=True))
    weights = {name: tensor.half() for name, tensor in get_peft_model_state_dict(model).items()}
    save_file(weights, out / "adapter_model.safetensors")


def train(model: Any, trees: list[PrefixTree], rate: float, steps: int, out: Path) -> None:
    loss = ReplyLoss(model.get_base_model(), trees)

    def loss_of(step: int) -> torch.Tensor:
        if step % CHECKPOINT_EVERY == 0:
            save(model, out)
        return loss(trees[step * TREES_A_STEP :][:TREES_A_STEP])

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0.0)
    descend(
        optimizer,
        list(range(min(steps, len(trees) // TREES_A_STEP))),
        loss_of,
        WARM_UP_STEPS,
        clip=1.0,
    )
    save(model, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public sets")
    parser.add_argument("--start", type=Path, required=True, help="the adapter to go on from")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--base", default=BASE, help="a folder with the same weights")
    parser.add_argument("--from-stage", type=int, choices=[1, 2, 3], default=1)
    arguments = parser.parse_args()
    tokenizer = PreTrainedTokenizerFast.from_pretrained(arguments.base)
    base = AutoModelForCausalLM.from_pretrained(arguments.base, dtype=torch.float32)
    model = PeftModel.from_pretrained(base, arguments.start, is_trainable=True)
    multiply_in_integers(base.model.layers)
    for compose, rate, steps in STAGES[arguments.from_stage - 1 :]:
        random = Random(SEED)
        trees = pack(tokenizer, compose(arguments.data, random), random)
        train(model, trees, rate, steps, arguments.out)


if __name__ == "__main__":
    main()
