"""Trains emo-mini: its vocabulary, its adapter, and its calibrated probes."""

from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file

from ..ngrams import Ngrams
from ..probes import Linear, calibrate_each, write_probes
from ..rows import Row, sample
from ..targets import print_accuracy
from .adapter import train_adapter
from .encoder import BASE, LAYERS, Encoder
from .lessons import LONGEST_BYTES, MOST_ROWS, lessons_for
from .phrases import labelled_phrases
from .vocabulary import choose_pieces, from_bitmap

PASSES = 2
PIECES = "pieces.bin"
# The head as it was trained. The probes are this, weighed against the n-grams.
HEAD = "head.safetensors"
# The share of a pass's rows that calibration takes from those that were held out.
CALIBRATION_SHARE = 1 / 8


def calibrate(encoder: Encoder, head: Linear, rows: list[Row], ngrams: Ngrams, out: Path) -> None:
    most = {source: int(CALIBRATION_SHARE * count) for source, count in MOST_ROWS.items()}
    held_out = sample([row for row in rows if row.chooses], most, LONGEST_BYTES)
    states = encoder.read([row.text for row in held_out])
    print_accuracy("without n-grams", held_out, head(states))
    exits, logits = calibrate_each(LAYERS, head, held_out, states, ngrams.logits(held_out))
    print_accuracy("emo-mini", held_out, logits)
    write_probes(out / "probes.json", None, [exits], {})


def published_files() -> list[Path]:
    return [Path(hf_hub_download(BASE, name)) for name in ("tokenizer.json", "model.safetensors")]


def packed_encoder(folder: Path) -> Encoder:
    """The plain encoder, with the pieces that `folder` keeps."""
    tokenizer, weights = published_files()
    return Encoder(weights, from_bitmap(tokenizer, (folder / PIECES).read_bytes()))


def train_mini(
    rows: list[Row],
    films: set[str],
    ngrams: Ngrams,
    granite: dict[str, Any],
    phrases_kept: Path,
    out: Path,
) -> None:
    """`films` are SST's sentences. `granite` has its logits for the texts that it has read."""
    # Users' classifiers are tied to the pieces and the adapter, so those that are there stay.
    if not (out / "emo").exists():
        tokenizer, weights = published_files()
        fitted = [row for row in rows if not row.chooses]
        encoder = Encoder(weights, choose_pieces(tokenizer, [row.text for row in fitted]))
        phrases = labelled_phrases([row for row in fitted if row.text in films], phrases_kept)
        passes = [lessons_for(index, fitted, granite, phrases) for index in range(PASSES)]
        head = train_adapter(encoder, passes)
        encoder.save_lora(out / "emo")
        save_file({"weights": head.weights, "biases": head.biases}, out / HEAD)
        (out / PIECES).write_bytes(encoder.vocabulary.to_bitmap())
    encoder = packed_encoder(out)
    encoder.load_lora(out / "emo")
    calibrate(encoder, Linear(**load_file(out / HEAD)), rows, ngrams, out)
