"""Sets a packed Granite's logits beside transformers', and its adapted ones beside PEFT's."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

ROOT = Path(__file__).parent.parent
KL_LIMIT = 0.005


def kl_of_engine(model: Any, command: list[str], tokens: list[int]) -> float:
    with torch.no_grad():
        theirs = model(torch.tensor([tokens])).logits[0].log_softmax(dim=-1)
    output = subprocess.run([*command, *map(str, tokens)], check=True, capture_output=True).stdout
    ours = torch.frombuffer(bytearray(output), dtype=torch.float32).view_as(theirs)
    return float((theirs.exp() * (theirs - ours.log_softmax(dim=-1))).sum(dim=-1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logits", required=True, help="the built `logits` example")
    parser.add_argument("--packed", required=True)
    parser.add_argument("--adapter", required=True)
    parser.add_argument("--base", default="ibm-granite/granite-4.0-350m")
    arguments = parser.parse_args()
    tokenizer = PreTrainedTokenizerFast.from_pretrained(arguments.base)
    model: Any = AutoModelForCausalLM.from_pretrained(arguments.base, dtype=torch.float32)
    divergences = []
    for reference, flags in (("transformers", []), ("PEFT", ["--adapted"])):
        if flags:
            model = PeftModel.from_pretrained(model, arguments.adapter)
        for language in ("english", "chinese"):
            text = (ROOT / "tests/tools" / f"{language}.txt").read_text(encoding="utf-8")
            command = [arguments.logits, *flags, arguments.packed]
            divergences.append(kl_of_engine(model, command, tokenizer.encode(text)))
            print(f"KL from {reference}, {language}: {divergences[-1]:.4f}")
    sys.exit(max(divergences) >= KL_LIMIT)


if __name__ == "__main__":
    main()
