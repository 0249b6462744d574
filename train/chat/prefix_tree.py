"""Packs conversations into one sequence, in which a prefix that they share is computed once."""

from typing import Any

import torch

from .corpus import Conversation


class PrefixTree:
    """Each node is a token, which attends to its ancestors alone."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        # Each node's parent (-1 for none) and token, mapped to its index.
        self.nodes: dict[tuple[int, int], int] = {}
        # The same pairs, for the tokens that are learned.
        self.targets: list[tuple[int, int]] = []

    def __len__(self) -> int:
        return len(self.nodes)

    def add(self, conversation: Conversation) -> None:
        system = conversation.system
        chat = [{"role": "system", "content": system}] if system else []
        learned: set[int] = set()
        for said, reply in zip(
            conversation.messages[::2], conversation.messages[1::2], strict=True
        ):
            chat.append({"role": "user", "content": said})
            prompt = self.tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, tokenize=False
            )
            tokens = self.encode(prompt + reply + self.tokenizer.eos_token)
            if conversation.learns_last_only:
                learned.clear()
            learned.update(range(len(self.encode(prompt)), len(tokens)))
            chat.append({"role": "assistant", "content": reply})
        parent = -1
        for position, token in enumerate(tokens):
            if position in learned:
                self.targets.append((parent, token))
            if position + 1 < len(tokens):
                parent = self.nodes.setdefault((parent, token), len(self.nodes))

    def encode(self, text: str) -> list[int]:
        # The tokenizer's own file decides, as it does in the engine.
        return list(self.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids)

    def empty_replies(self) -> list[bool]:
        """For each target, whether it ends a reply that has not begun."""
        tokens = [token for _, token in self.nodes]
        (header_end,) = self.encode("<|end_of_role|>")
        end = self.tokenizer.eos_token_id
        return [tokens[parent] == header_end and token == end for parent, token in self.targets]

    def states(self, model: Any) -> Any:
        """The last layer's states from which the targets are predicted."""
        visible = torch.eye(len(self), dtype=torch.bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        mask = torch.zeros(visible.shape).masked_fill(~visible, -torch.inf)
        states = model.model(
            input_ids=torch.tensor([[token for _, token in self.nodes]]),
            position_ids=visible.sum(dim=1)[None] - 1,
            attention_mask={"full_attention": mask[None, None]},
            use_cache=False,
        ).last_hidden_state[0]
        return states[[parent for parent, _ in self.targets]] / model.config.logits_scaling
