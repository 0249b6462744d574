"""Fits data/search.json on the signals that bench/search/signals.mjs prints."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import torch

from emo.probes import minimise

PENALTY = 0.002
# A wrong quote costs more than a missing one, so the bar rises until this share gets none.
DECLINED = 0.93
# What a question with no answer counts. An article has many near misses, and a shop few.
WRONG_QUOTE = {"articles": 4.0, "shops": 0.7}


def kind_of(row: dict[str, Any]) -> str:
    return "articles" if row["site"].startswith("xquad") else "shops"


def fit(rows: list[dict[str, Any]]) -> list[float]:
    """Softmax over a question's candidates and "none", whose logit is 0."""
    rows = [row for row in rows if row["candidates"]]

    def padded(key: str) -> Any:
        each = [torch.tensor([own[key] for own in row["candidates"]]) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(each, batch_first=True)

    signals, right = padded("signals"), padded("right")
    present = signals[..., 0] > 0
    right = torch.cat([~right.any(1, keepdim=True), right], 1)
    counts = Counter(map(kind_of, rows))
    costs = [1.0 if row["answerable"] else WRONG_QUOTE[kind_of(row)] for row in rows]
    shares = torch.tensor(costs) / torch.tensor([counts[kind_of(row)] for row in rows])
    weights = torch.zeros(signals.shape[2], requires_grad=True)

    def logits() -> Any:
        return (signals @ weights).masked_fill(~present, -1e4)

    def loss() -> Any:
        own = torch.nn.functional.pad(logits(), (1, 0))
        losses = own.logsumexp(1) - own.masked_fill(~right, -1e4).logsumexp(1)
        return (losses * shares).sum() + PENALTY * weights[1:].square().sum()

    minimise([weights], loss, 200)
    best, places = logits().detach().max(1)
    answerable = torch.tensor([row["answerable"] for row in rows])
    is_article = torch.tensor([kind_of(row) == "articles" for row in rows])
    bar = best[is_article & ~answerable].quantile(DECLINED).item()
    is_right = right[torch.arange(len(rows)), places + 1]
    for kind, own in (("articles", is_article), ("shops", ~is_article)):
        first = is_right[own & answerable].float().mean()
        quoted = (is_right & (best > bar))[own & answerable].float().mean()
        declined = (best <= bar)[own & ~answerable].float().mean()
        print(f"  {kind}: {first:.1%} first, {quoted:.1%} quoted, {declined:.1%} declined")
    bias, *others = weights.tolist()
    return [round(weight, 3) for weight in (bias - bar, *others)]


def main() -> None:
    rows, fitted = [json.loads(line) for line in sys.stdin], {}
    for name in sorted({row["weights"] for row in rows}):
        print(name)
        fitted[name] = fit([row for row in rows if row["weights"] == name])
    lines = (f'  "{name}": {json.dumps(weights)}' for name, weights in fitted.items())
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
