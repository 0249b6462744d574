"""Packs conversations into one sequence, in which a prefix that they share is computed once."""

from typing import Any

import torch

from .corpus import Conversation

# The head is a third of the model, and past the likeliest tokens its gradient is next to nothing.
CANDIDATES = 64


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

    def loss(self, model: Any) -> torch.Tensor:
        """The cross-entropy of the replies, summed over their tokens."""
        visible = torch.eye(len(self), dtype=torch.bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        mask = torch.zeros(visible.shape, dtype=model.dtype).masked_fill(~visible, -torch.inf)
        with torch.autocast("cpu", enabled=model.dtype == torch.bfloat16):
            states = model.model(
                input_ids=torch.tensor([[token for _, token in self.nodes]]),
                position_ids=visible.sum(dim=1)[None] - 1,
                attention_mask={"full_attention": mask[None, None]},
                use_cache=False,
            ).last_hidden_state[0]
        parents, targets = torch.tensor(self.targets).T
        states, head = states[parents] / model.config.logits_scaling, model.lm_head.weight
        with torch.no_grad():
            others = (states @ head.T).float().scatter_(1, targets[:, None], -torch.inf)
            rivals = others.topk(CANDIDATES).indices
            tail = others.scatter_(1, rivals, -torch.inf).logsumexp(dim=1, keepdim=True)
        rows = head[torch.cat([targets[:, None], rivals], 1)]
        logits = torch.einsum("th,tch->tc", states.float(), rows.float())
        return (torch.cat([logits, tail], dim=1).logsumexp(dim=1) - logits[:, 0]).sum()
