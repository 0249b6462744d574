"""The base model's answers to ordinary tasks. Training on them keeps what it can already do."""

import re
from typing import Any

import torch

MOST_TOKENS = 56
BATCH = 128
ENGLISH = re.compile(r"\b(the|is|are|of|and)\b", re.IGNORECASE)


def own_answers(model: Any, tokenizer: Any, language: str, tasks: list[str]) -> list[list[str]]:
    """Leaves out answers that do not end, and English ones to another language."""
    dialogues = []
    for at in range(0, len(tasks), BATCH):
        batch = tasks[at : at + BATCH]
        inputs = tokenizer.apply_chat_template(
            [[{"role": "user", "content": task}] for task in batch],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
            return_dict=True,
        )
        with torch.no_grad():
            outputs = model.generate(**inputs, max_new_tokens=MOST_TOKENS, do_sample=False)
        for task, tokens in zip(batch, outputs[:, inputs["input_ids"].shape[1] :], strict=True):
            answer = tokenizer.decode(tokens, skip_special_tokens=True)
            is_in_language = language == "en" or not ENGLISH.search(answer)
            if tokenizer.eos_token_id in tokens and is_in_language:
                dialogues.append([task, answer])
    return dialogues
