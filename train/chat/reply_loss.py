"""The replies' cross-entropy, over the tokens that the corpus uses."""

from typing import Any

import torch

from .integer_linear import BLOCK, IntegerLinear
from .prefix_tree import PrefixTree

# Whether to hand a request over is one token, which has to count for a whole reply's many.
HAND_OVER_WEIGHT = 3.0


class ReplyLoss:
    """The whole head would be a third of the work, and the corpus uses a tenth of its rows."""

    def __init__(self, model: Any, trees: list[PrefixTree]) -> None:
        used = {token for tree in trees for _, token in (*tree.nodes, *tree.targets)}
        spare = [token for token in range(len(used) + BLOCK) if token not in used]
        tokens = [*sorted(used), *spare[: -len(used) % BLOCK]]
        self.model = model
        self.rows = {token: row for row, token in enumerate(tokens)}
        self.head = IntegerLinear(model.lm_head.weight[tokens])

    def __call__(self, trees: list[PrefixTree]) -> torch.Tensor:
        logits = self.head(torch.cat([tree.states(self.model) for tree in trees]))
        rows = torch.tensor([self.rows[token] for tree in trees for _, token in tree.targets])
        losses = torch.nn.functional.cross_entropy(logits, rows, reduction="none")
        is_hand_over = torch.tensor([each for tree in trees for each in tree.empty_replies()])
        return (losses * torch.where(is_hand_over, HAND_OVER_WEIGHT, 1.0)).mean()
