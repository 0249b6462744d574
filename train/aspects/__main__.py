"""Trains emo-mini's adapter and head for aspects."""

import argparse
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random

import torch
from safetensors.torch import save_file

from emo.mini.recipe import packed_encoder
from emo.rows import Row

from .calibration import Calibration, answers_to, calibrate, print_scores
from .composed import from_frames, from_phrases
from .fit import fit
from .model import Model
from .questions import Asker
from .reviews import MAMS, NAMED, Review, all_reviews

# These keep the adapter for labels as it is, so their states are computed once for all passes.
FROZEN_LAYERS = 4
PASSES = 6
FRAMED_A_PASS = 700
# Held-out reviews calibrate the head. Whole domains are among them, as users' will be new to it.
HELD_OUT_DOMAINS = {"employer", "gym", "insurance", "scenic_spot"}
HOLD_OUT_EVERY = 16


def is_held_out(review: Review) -> bool:
    return review.domain in HELD_OUT_DOMAINS or Row(review.text, "").rank % HOLD_OUT_EVERY == 0


def save(model: Model, calibration: Calibration, out: Path) -> None:
    model.encoder.save_lora(out)
    tensors = model.head.plain_layers(calibration.sharpness)
    tensors["centre"] = model.asker.centre
    tensors["calibration"] = torch.tensor([calibration.scale, calibration.bias])
    stored = {name: each.half() if each.dim() == 2 else each for name, each in tensors.items()}
    save_file(stored, out / "head.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("mini", type=Path, help="the folder of what was trained for emo-mini")
    arguments = parser.parse_args()
    torch.manual_seed(1)
    reviews, encoder = all_reviews(arguments.data), packed_encoder(arguments.mini)
    fitted = [review for review in reviews if not is_held_out(review)]
    random = Random(1)
    made = [
        from_frames(fitted, FRAMED_A_PASS, random) + from_phrases(random) for _ in range(PASSES)
    ]
    model = Model(encoder, Asker([*fitted, *chain(*made)], encoder), FROZEN_LAYERS)
    encoder.load_lora(arguments.mini / "emo")
    fit(model, [fitted + own for own in made])
    held_out = [
        each if each.domain in {MAMS, *HELD_OUT_DOMAINS} else replace(each, domain="seen domains")
        for each in reviews
        if is_held_out(each) and each.domain != NAMED
    ]
    answers = answers_to(model, held_out)
    calibration = calibrate(answers)
    print_scores(answers, calibration)
    save(model, calibration, arguments.mini / "aspects")


if __name__ == "__main__":
    main()
