"""Fits data/search.json on the signals that bench/search/signals.mjs prints."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from emo.probes import minimise

PENALTY = 0.003
# A wrong quote costs more than a missing one, so the bar rises until this share gets none.
DECLINED = {"english-2": 0.87, "multilingual-2": 0.88, "keywords": 0.8}
KIND_SHARES = {"manuals": 2.5, "documents": 1.5, "chats": 1.5, "shops": 1, "articles": 1.5}
# As in src/search/weights.rs.
SMALL_SITE = 150
ORDER = ["relevance", "cosine", "bm25", "quote_coverage", "coverage_by_length", "sentence_length"]
ORDER += ["place_in_section", "opens_reply", "section_bm25"]
ODDS = ["question_length", "relevance", "relevance_by_length", "other_relevance", "cosine", "bm25"]
ODDS += ["quote_coverage", "coverage_by_length", "paragraph_coverage", "site_coverage", "personal"]
ODDS += ["best_relevance", "place_in_section", "sentence_length", "mean_cosine"]

Row = dict[str, Any]
Weights = dict[str, float]


class Decision(NamedTuple):
    order: Weights
    odds: Weights
    bar: float
    small_site_bar: float


def shares(rows: list[Row]) -> Any:
    """A kind of site has its share, however many questions it has."""
    counts = Counter(row["kind"] for row in rows)
    each = torch.tensor([KIND_SHARES[row["kind"]] / counts[row["kind"]] for row in rows])
    return each / each.sum()


def matrix(candidates: list[Row], names: list[str]) -> Any:
    return torch.tensor([[own["signals"][name] for name in names] for own in candidates])


def dot(weights: Weights, candidate: Row) -> float:
    return sum(weight * candidate["signals"][name] for name, weight in weights.items())


def fitted(names: list[str], spread: Any, loss_of: Any) -> Weights:
    """The penalty is on each weight times its signal's spread, so that units do not matter."""
    weights = torch.zeros(len(names), requires_grad=True)
    minimise([weights], lambda: loss_of(weights) + PENALTY * (weights * spread).square().sum(), 200)
    rounded = {name: round(weight, 3) for name, weight in zip(names, weights.tolist(), strict=True)}
    return {name: weight for name, weight in rounded.items() if weight}


def fit_order(rows: list[Row]) -> Weights:
    """Softmax over the candidates of each question that has a right one."""
    rows = [row for row in rows if any(own["right"] for own in row["candidates"])]
    pad, each = torch.nn.utils.rnn.pad_sequence, [row["candidates"] for row in rows]
    signals = pad([matrix(own, ORDER) for own in each], True)
    right = pad([torch.tensor([own["right"] for own in all_]) for all_ in each], True)
    present, counted = (
        pad([torch.ones(len(own), dtype=torch.bool) for own in each], True),
        shares(rows),
    )

    def loss_of(weights: Any) -> Any:
        logits = signals @ weights
        total, own = (logits.masked_fill(~mask, -1e4).logsumexp(1) for mask in (present, right))
        return (total - own) @ counted

    return fitted(ORDER, signals[present].std(0), loss_of)


def first(row: Row, order: Weights) -> Row:
    candidates: list[Row] = row["candidates"]
    return max(candidates, key=lambda own: dot(order, own))


def fit_odds(rows: list[Row], order: Weights) -> Weights:
    """Logistic regression on whether the first candidate is right, which makes it a probability."""
    rows = [row for row in rows if row["candidates"]]
    best, names, counted = [first(row, order) for row in rows], ["bias", *ODDS], shares(rows)
    signals, right = matrix(best, names), torch.tensor([float(own["right"]) for own in best])

    def loss_of(weights: Any) -> Any:
        return F.binary_cross_entropy_with_logits(
            signals @ weights, right, counted, reduction="sum"
        )

    return fitted(names, signals.std(0), loss_of)


def outcomes(rows: list[Row], order: Weights, odds: Weights) -> tuple[Any, Any]:
    """The score of each question's first candidate, and whether that is right."""
    best = [first(row, order) if row["candidates"] else None for row in rows]
    scores = torch.tensor([dot(odds, own) if own else -1e4 for own in best]).sigmoid()
    return scores, torch.tensor([bool(own and own["right"]) for own in best])


def is_small(row: Row) -> bool:
    return bool(row["sentences"] < SMALL_SITE)


def fit_bar(rows: list[Row], order: Weights, odds: Weights) -> float:
    unanswerable = [row for row in rows if not row["answerable"]]
    scores, places = outcomes(unanswerable, order, odds)[0].sort()
    bar = scores[shares(unanswerable)[places].cumsum(0) >= DECLINED[rows[0]["weights"]]][0].item()
    return round(float(bar), 3)


def fit(rows: list[Row]) -> Decision:
    order = fit_order(rows)
    odds = fit_odds(rows, order)
    bar = fit_bar([row for row in rows if not is_small(row)], order, odds)
    small_site_bar = fit_bar([row for row in rows if is_small(row)], order, odds)
    return Decision(order, odds, bar, max(bar, small_site_bar))


def report(rows: list[Row], decision: Decision) -> None:
    for kind in sorted({row["kind"] for row in rows}):
        own = [row for row in rows if row["kind"] == kind]
        scores, right = outcomes(own, decision.order, decision.odds)
        bars = [decision.small_site_bar if is_small(row) else decision.bar for row in own]
        answerable = torch.tensor([row["answerable"] for row in own])
        quoted = scores > torch.tensor(bars)
        marks = (right[answerable], (right & quoted)[answerable], ~quoted[~answerable])
        print(
            "  {}: {:.1%} first, {:.1%} quoted, {:.1%} declined".format(
                kind, *(own.float().mean() for own in marks)
            )
        )


def main() -> None:
    """Each entry keeps its settings, and earlier rerankers keep their weights too."""
    rows, path = [json.loads(line) for line in sys.stdin], Path(sys.argv[1])
    decisions = json.loads(path.read_text())
    for name in sorted({row["weights"] for row in rows}):
        own = [row for row in rows if row["weights"] == name]
        decision = fit(own)
        print(name)
        report(own, decision)
        decisions[name] |= decision._asdict()
    path.write_text(json.dumps(decisions, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
