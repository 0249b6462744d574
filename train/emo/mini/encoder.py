"""emo-mini's encoder in PyTorch, on the published weights rounded exactly as `pack` rounds them."""

import json
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file

from precision import PRODUCTS

from ..network import batches
from .vocabulary import Vocabulary

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS, WIDTH, HEADS, EPSILON = 12, 384, 12, 1e-12
LAYER_BITS, WORD_BITS, OTHER_BITS = 4, 3, 8
BLOCK = 32
# How far past the lowest level a block's largest weight is tried, in eighths of a level.
SHIFTS = range(-6, 7)
MODULES = [
    *(f"attention.self.{part}" for part in ("query", "key", "value")),
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
]
RANK = 16


def rounded(matrix: Any, bits: int) -> Any:
    """Each block gets the scale, of those that are tried, with the least squared error."""
    blocks, zero = matrix.reshape(-1, BLOCK), float(1 << (bits - 1))
    peaks = blocks.gather(1, blocks.abs().argmax(1, keepdim=True))
    best = torch.zeros_like(blocks)
    least = torch.full((len(blocks), 1), torch.inf, dtype=torch.float64)
    for shift in SHIFTS:
        scales = (-peaks / (zero + shift / 8)).half().float()
        values = (blocks / scales).nan_to_num(0.0).round().clamp(-zero, zero - 1) * scales
        errors = (values - blocks).double().square().sum(1, keepdim=True)
        best, least = torch.where(errors < least, values, best), torch.minimum(errors, least)
    return best.view_as(matrix)


def padded(rows: list[Any]) -> tuple[Any, Any]:
    """Tensors of unequal lengths as one, and which of its places are not padding."""
    lengths = torch.tensor(list(map(len, rows)))
    joined = torch.nn.utils.rnn.pad_sequence(rows, True)
    return joined, torch.arange(joined.shape[1]) < lengths[:, None]


class Encoder:
    def __init__(self, published: Path, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.weights = vocabulary, load_file(published)
        for name, tensor in self.weights.items():
            if "word_embeddings" in name:
                self.weights[name] = rounded(tensor[vocabulary.kept], WORD_BITS)
            elif name.endswith("_embeddings.weight"):
                self.weights[name] = rounded(tensor, OTHER_BITS)
            elif name.startswith("encoder") and tensor.dim() == 2:
                self.weights[name] = rounded(tensor, LAYER_BITS).to(PRODUCTS)
        # A and B of each adapted matrix, with the scale left at 1.
        self.lora: dict[str, tuple[Any, Any]] = {}

    def add_lora(self) -> list[Any]:
        for name in (f"encoder.layer.{at}.{module}" for at in range(LAYERS) for module in MODULES):
            rows, columns = self.weights[f"{name}.weight"].shape
            a = torch.randn(RANK, columns) * (3 * columns) ** -0.5
            self.lora[name] = (a.requires_grad_(), torch.zeros(rows, RANK, requires_grad=True))
        return [half for pair in self.lora.values() for half in pair]

    def save_lora(self, out: Path) -> None:
        tensors = {
            f"base_model.model.{name}.lora_{half}.weight": tensor.detach().half().contiguous()
            for name, pair in self.lora.items()
            for half, tensor in zip("AB", pair, strict=True)
        }
        config = {"base_model_name_or_path": BASE, "peft_type": "LORA", "r": RANK}
        config |= {"lora_alpha": RANK, "target_modules": ["query", "key", "value", "dense"]}
        out.mkdir(parents=True, exist_ok=True)
        (out / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n")
        save_file(tensors, out / "adapter_model.safetensors")

    def load_lora(self, folder: Path) -> None:
        """`pack` stores both halves in 8 bits, with B's blocks along its columns."""
        tensors = load_file(folder / "adapter_model.safetensors")
        self.add_lora()
        for name in self.lora:
            a, b = (tensors[f"base_model.model.{name}.lora_{half}.weight"].float() for half in "AB")
            self.lora[name] = (rounded(a, OTHER_BITS), rounded(b.T.contiguous(), OTHER_BITS).T)

    def unfreeze_lora(self, first_layer: int) -> list[Any]:
        """The halves of a loaded LoRA from this layer on, ready to be trained further."""
        names = list(self.lora)[first_layer * len(MODULES) :]
        for name in names:
            a, b = (half.contiguous().requires_grad_() for half in self.lora[name])
            self.lora[name] = (a, b)
        return [half for name in names for half in self.lora[name]]

    def pooled(self, texts: list[list[int]]) -> Any:
        """The mean of each text's last states."""
        hidden, present = self.embed(texts)
        states = self.run(hidden, present, range(LAYERS))
        return (states * (present / present.sum(1, keepdim=True))[..., None]).sum(1)

    def embed(self, texts: list[list[int]]) -> tuple[Any, Any]:
        """Each token's first state, and whether it is a token and not padding."""
        tokens, present = padded(list(map(torch.tensor, texts)))
        hidden = self.weights["embeddings.word_embeddings.weight"][tokens]
        hidden += self.weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
        hidden += self.weights["embeddings.token_type_embeddings.weight"][0]
        return self.normalise(hidden, "embeddings"), present

    def run(self, hidden: Any, present: Any, layers: range) -> Any:
        """Each token's state after these layers."""
        (rows, length), hidden = present.shape, hidden.view(-1, WIDTH)
        for layer in layers:
            name = f"encoder.layer.{layer}."
            queries, keys, values = (
                self.project(hidden, name + module).view(rows, length, HEADS, -1).transpose(1, 2)
                for module in MODULES[:3]
            )
            attended = F.scaled_dot_product_attention(queries, keys, values, present[:, None, None])
            attended = self.project(attended.transpose(1, 2).reshape(-1, WIDTH), name + MODULES[3])
            hidden = self.normalise(hidden + attended, name + "attention.output")
            inner = F.gelu(self.project(hidden, name + MODULES[4]))
            hidden = self.normalise(
                hidden + self.project(inner, name + MODULES[5]), name + "output"
            )
        return hidden.view(rows, length, -1)

    def normalise(self, hidden: Any, name: str) -> Any:
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(hidden, [WIDTH], scale, bias, EPSILON)

    def project(self, inputs: Any, name: str) -> Any:
        inputs, bias = inputs.to(PRODUCTS), self.weights[f"{name}.bias"].to(PRODUCTS)
        product = F.linear(inputs, self.weights[f"{name}.weight"], bias)
        if name in self.lora:
            a, b = (half.to(PRODUCTS) for half in self.lora[name])
            product = product.addmm_(F.linear(inputs, a), b.T)
        return product.float()

    def read(self, texts: list[str]) -> Any:
        """`pooled` for any number of texts, in their order."""
        tokens, states = list(map(self.vocabulary.encode, texts)), torch.empty(len(texts), WIDTH)
        with torch.no_grad():
            for group in batches(tokens, 512):
                states[group] = self.pooled([tokens[row] for row in group])
        return states
