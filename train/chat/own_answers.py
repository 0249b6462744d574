"""The base model's answers to ordinary tasks. Training on them keeps what it can already do."""

import re
from typing import Any

import torch

from .corpus import Conversation

MOST_TOKENS = 56
ENGLISH = re.compile(r"\b(the|is|are|of|and)\b", re.IGNORECASE)


def own_answers(
    model: Any, tokenizer: Any, language: str, tasks: list[str], hint: str = ""
) -> list[Conversation]:
    """Only the base model sees `hint`. Leaves out answers that do not end, and English ones to
    another language."""
    inputs = tokenizer.apply_chat_template(
        [[{"role": "user", "content": task + hint}] for task in tasks],
        add_generation_prompt=True,
        padding=True,
        return_tensors="pt",
        return_dict=True,
    )
    with torch.no_grad():
        outputs = model.generate(**inputs, max_new_tokens=MOST_TOKENS, do_sample=False)
    conversations = []
    for task, tokens in zip(tasks, outputs[:, inputs["input_ids"].shape[1] :], strict=True):
        answer = tokenizer.decode(tokens, skip_special_tokens=True)
        if tokenizer.eos_token_id in tokens and (language == "en" or not ENGLISH.search(answer)):
            conversations.append(Conversation(None, [task, answer]))
    return conversations
