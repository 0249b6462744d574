"""Labels texts with the int8 DistilBERT: python distilbert.py MODEL_DIR THREADS, JSON arrays in and out."""

import json
import sys
from pathlib import Path

import onnxruntime
from tokenizers import Tokenizer

LABELS = ["negative", "positive"]
LONGEST_INPUT = 512


def main(folder: Path, threads: int) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its 8-bit sums saturate on x86 without VNNI, and it labels no better than chance.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(LONGEST_INPUT)

    # One text a call: dynamic quantisation would make a text's scores depend on the rest of its batch.
    def label(text: str) -> str:
        encoding = tokenizer.encode(text)
        (logits,) = session.run(None, {"input_ids": [encoding.ids], "attention_mask": [encoding.attention_mask]})
        return LABELS[logits.argmax()]

    json.dump([label(text) for text in json.load(sys.stdin)], sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
