"""The first layers of a packed model in PyTorch, so training sees the very weights that run."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import torch
import torch.nn.functional as F
from tokenizers import Tokenizer

from precision import PRODUCTS

HEAD_SIZE = 64


@dataclass(frozen=True)
class Frame:
    opening: str
    cue: str


class Network:
    def __init__(self, folder: Path, tokenizer: str, layers: int, frame: Frame) -> None:
        with tempfile.NamedTemporaryFile() as file:
            for part in json.loads((folder / "manifest.json").read_text())["parts"]:
                file.write((folder / part["name"]).read_bytes())
            file.flush()
            reader = gguf.GGUFReader(file.name)
        self.weights = {
            tensor.name.removesuffix(".weight"): torch.tensor(
                gguf.quants.dequantize(tensor.data, tensor.tensor_type)
            )
            for tensor in reader.tensors
            if not tensor.name.startswith("blk.") or int(tensor.name.split(".")[1]) < layers
        }
        for name, tensor in self.weights.items():
            if name.startswith("blk.") and tensor.dim() == 2:
                self.weights[name] = tensor.to(PRODUCTS)
        family = reader.fields["general.architecture"].contents()

        def setting(key: str, default: float = 1.0) -> float:
            field = reader.fields.get(f"{family}.{key}")
            return float(field.contents()) if field else default

        self.epsilon = setting("attention.layer_norm_rms_epsilon")
        self.embedding_scale = setting("embedding_scale")
        self.residual_scale = setting("residual_scale")
        self.attention_scale = setting("attention.scale", HEAD_SIZE**-0.5)
        self.frequencies = setting("rope.freq_base") ** -(torch.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
        self.width: int = self.weights["token_embd"].shape[1]
        self.layers, self.frame = layers, frame
        self.tokenizer = Tokenizer.from_pretrained(tokenizer)
        # A and B of each adapted matrix, with the scale left at 1.
        self.lora: dict[str, tuple[Any, Any]] = {}

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def question(self, text: str) -> list[int]:
        return self.encode(" " + text) + self.encode(self.frame.cue)

    def prefix(self) -> list[Any]:
        """Each layer's keys and values for the frame's opening."""
        cache: list[Any] = []
        for _ in self.run(torch.tensor([self.encode(self.frame.opening)]), cache):
            pass
        return cache

    def pooled(self, questions: list[list[int]], prefix: list[Any], depths: list[int]) -> Any:
        """Rows × depths × (the mean normalised state, then the last)."""
        lengths = torch.tensor([len(tokens) for tokens in questions])
        tokens = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, questions)), True)
        shares = (torch.arange(tokens.shape[1]) < lengths[:, None]) / lengths[:, None]
        features = []
        for depth, hidden in enumerate(self.run(tokens, list(prefix)), 1):
            if depth in depths:
                states = self.normalise(hidden)
                last = states[torch.arange(len(questions)), lengths - 1]
                features.append(torch.cat([(states * shares[..., None]).sum(1), last], -1))
        return torch.stack(features, 1)

    def run(self, tokens: Any, cache: list[Any]) -> Iterator[Any]:
        """The state after each layer. An empty `cache` is filled; any other is a shared prefix."""
        (rows, length), start = tokens.shape, cache[0][0].shape[2] if cache else 0
        angles = torch.arange(start, start + length)[:, None] * self.frequencies
        rope = torch.polar(torch.ones_like(angles), angles)[:, None]
        visible = torch.ones(length, start + length, dtype=torch.bool).tril(start)
        hidden = self.weights["token_embd"][tokens] * self.embedding_scale
        for layer in range(self.layers):
            name = f"blk.{layer}."
            inputs = self.normalise(hidden, name + "attn_norm")
            queries, keys, values = (
                self.multiply(inputs, f"{name}attn_{part}").view(rows, length, -1, HEAD_SIZE)
                for part in "qkv"
            )
            pair = [rotate(keys, rope).transpose(1, 2), values.transpose(1, 2)]
            if start:
                shared = (each.expand(rows, -1, -1, -1) for each in cache[layer])
                pair = [torch.cat(both, 2) for both in zip(shared, pair, strict=True)]
            else:
                cache.append(pair)
            queries = rotate(queries, rope).transpose(1, 2)
            attended = F.scaled_dot_product_attention(
                queries, pair[0], pair[1], visible, scale=self.attention_scale, enable_gqa=True
            )
            attended = self.multiply(attended.transpose(1, 2).flatten(2), name + "attn_output")
            hidden = torch.add(hidden, attended, alpha=self.residual_scale)
            inputs = self.normalise(hidden, name + "ffn_norm")
            gate, up = (self.multiply(inputs, name + part) for part in ("ffn_gate", "ffn_up"))
            fed = self.multiply(F.silu(gate) * up, name + "ffn_down")
            hidden = torch.add(hidden, fed, alpha=self.residual_scale)
            yield hidden

    def normalise(self, hidden: Any, name: str = "") -> Any:
        return F.rms_norm(hidden, [self.width], self.weights.get(name), self.epsilon)

    def multiply(self, inputs: Any, name: str) -> Any:
        inputs = inputs.to(PRODUCTS)
        product = F.linear(inputs, self.weights[name]).float()
        if name in self.lora:
            a, b = (half.to(PRODUCTS) for half in self.lora[name])
            product = product + F.linear(F.linear(inputs, a), b)
        return product

    def read(self, texts: list[str], depths: list[int]) -> Any:
        """`pooled` for any number of texts, in their order."""
        questions = [self.question(text) for text in texts]
        features = torch.empty(len(texts), len(depths), 2 * self.width)
        with torch.no_grad():
            prefix, groups = self.prefix(), batches(questions, 640)
            for done, group in enumerate(groups):
                features[group] = self.pooled([questions[row] for row in group], prefix, depths)
                if done % 50 == 0:
                    print(f"batch {done} of {len(groups)}", flush=True)
        return features


def rotate(heads: Any, rope: Any) -> Any:
    """GGUF's order pairs neighbours."""
    return torch.view_as_real(torch.view_as_complex(heads.unflatten(-1, (-1, 2))) * rope).flatten(3)


def batches(questions: list[list[int]], tokens: int) -> list[list[int]]:
    """The rows' indices, in groups of like length that hold about `tokens` each."""
    groups: list[list[int]] = [[]]
    for row in sorted(range(len(questions)), key=lambda row: len(questions[row])):
        if len(groups[-1]) * len(questions[row]) >= tokens:
            groups.append([])
        groups[-1].append(row)
    return groups
