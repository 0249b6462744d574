"""The head, in which an aspect's name attends over a text's tokens. `src/encoder` mirrors it."""

from typing import Any

import torch
import torch.nn.functional as F

from emo.mini.encoder import WIDTH

from .reviews import LABELS

INNER = 96
# Names and states are short vectors, so these gains let the layers that read them learn faster.
QUERY_GAIN, INNER_GAIN, LABEL_GAIN = 3.0, 4.0, 2.0
# At first, no token speaks of any aspect.
FIRST_SCORE = -6.0
NAME_DROPOUT, STATE_DROPOUT = 0.1, 0.1
FAR_BELOW = -1e4


class Head(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        # The query starts as the name itself, which is all that an unseen name can rely on.
        self.query = torch.nn.Linear(WIDTH, WIDTH + 1)
        self.inner = torch.nn.Linear(2 * WIDTH, INNER)
        self.label = torch.nn.Linear(WIDTH + INNER, len(LABELS))
        self.rivalry = torch.nn.Parameter(torch.ones(1))
        torch.nn.init.zeros_(self.query.weight)
        torch.nn.init.zeros_(self.query.bias)

    def forward(self, states: Any, present: Any, names: Any, rivals: Any) -> tuple[Any, Any, Any]:
        """For each text and name: the logit that the text speaks of it, the labels' logits, and the
        log of each token's share of the attention. `rivals` says which names compete."""
        names = F.dropout(names, NAME_DROPOUT, self.training)
        query, bias = self.query(names).split(WIDTH, -1)
        scores = QUERY_GAIN * ((names + query) @ states.transpose(1, 2) + bias) + FIRST_SCORE
        # A token counts less for an aspect as far as it suits another better.
        best = scores.masked_fill(~rivals[..., None], FAR_BELOW).amax(1, keepdim=True)
        scores = scores - self.rivalry * (best - scores) * rivals[..., None]
        scores = scores.masked_fill(~present[:, None], FAR_BELOW)
        attention = scores.log_softmax(2)
        read = F.dropout(attention.exp() @ states, STATE_DROPOUT, self.training)
        inner = F.gelu(self.inner(torch.cat([read, names], 2) * INNER_GAIN))
        return scores.logsumexp(2), self.label(torch.cat([read * LABEL_GAIN, inner], 2)), attention

    def plain_layers(self, sharpness: float) -> dict[str, Any]:
        """The weights with every constant folded in, and the labels' logits times `sharpness`."""
        weights = {name: tensor.clone() for name, tensor in self.state_dict().items()}
        weights["query.weight"] += torch.eye(WIDTH + 1, WIDTH)
        weights["query.bias"][-1] += FIRST_SCORE / QUERY_GAIN
        weights["inner.weight"] *= INNER_GAIN
        weights["label.weight"][:, :WIDTH] *= LABEL_GAIN
        for part in ("weight", "bias"):
            weights[f"query.{part}"] *= QUERY_GAIN
            weights[f"label.{part}"] *= sharpness
        return weights
