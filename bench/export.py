"""Makes the peers' model files: python export.py smollm2|distilbert OUT_DIR, or gguf PACKED_DIR OUT_FILE."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SMOLLM2 = "HuggingFaceTB/SmolLM2-360M-Instruct"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def download(repository: str) -> Path:
    """File by file, since a mirror may not list a repository."""
    from huggingface_hub import hf_hub_download

    own = {SMOLLM2: ["generation_config.json", "tokenizer.json"], DISTILBERT: ["vocab.txt"]}[repository]
    paths = [hf_hub_download(repository, name) for name in ["config.json", "tokenizer_config.json", "model.safetensors", *own]]
    return Path(paths[0]).parent


def quantize(source: Path, out: Path) -> None:
    """Dynamic int8. Weights go in a file of their own, which spares onnxruntime-web one copy of them."""
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(
        source,
        out / "model.onnx",
        weight_type=QuantType.QInt8,
        per_channel=True,
        op_types_to_quantize=["MatMul", "Gather"],
        use_external_data_format=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT, "MatMulConstBOnly": True},
    )


def export_smollm2(scratch: Path, out: Path) -> None:
    source = download(SMOLLM2)
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", "fp32", "-e", "cpu"]
    paths = ["-i", source, "-o", scratch, "-c", scratch / "cache"]
    # Unpruned, prefill scores the vocabulary at every position. Shared, the embedding table escapes quantising.
    options = ["prune_lm_head=true", "shared_embeddings=false", "hf_token=false"]
    subprocess.run([*builder, *paths, "--extra_options", *options], check=True)
    quantize(scratch / "model.onnx", out)
    for name in ["config.json", "tokenizer.json", "tokenizer_config.json"]:
        shutil.copyfile(source / name, out / name)


def export_distilbert(scratch: Path, out: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    source = download(DISTILBERT)
    model = AutoModelForSequenceClassification.from_pretrained(source, attn_implementation="eager").eval()
    tokenizer = AutoTokenizer.from_pretrained(source)
    torch.onnx.export(
        model,
        (tokenizer("A text to trace.", return_tensors="pt")["input_ids"],),
        scratch / "model.onnx",
        input_names=["input_ids"],
        output_names=["logits"],
        dynamic_axes={"input_ids": {1: "tokens"}},
        opset_version=17,
        dynamo=False,
    )
    quantize(scratch / "model.onnx", out)
    tokenizer.save_pretrained(out)


def export_gguf(packed: Path, scratch: Path, out: Path) -> None:
    """Our own weights, less the sentiment heads and stored prompts, which peers would load for nothing."""
    from gguf import GGUFReader, GGUFWriter
    from gguf.scripts.gguf_new_metadata import copy_with_new_metadata

    joined = scratch / "joined.gguf"
    with joined.open("wb") as file:
        for part in json.loads((packed / "manifest.json").read_text())["parts"]:
            file.write((packed / part["name"]).read_bytes())
    reader = GGUFReader(joined)
    writer = GGUFWriter(out, arch=reader.fields["general.architecture"].contents())
    copy_with_new_metadata(reader, writer, {}, [key for key in reader.fields if key.startswith("emochat.")])


def main(kind: str, *paths: str) -> None:
    out = Path(paths[-1])
    # The result appears whole or not at all, so that an interrupted export is made again.
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        scratch, made = Path(folder), Path(folder) / "made"
        if kind == "gguf":
            export_gguf(Path(paths[0]), scratch, made)
        else:
            made.mkdir()
            {"smollm2": export_smollm2, "distilbert": export_distilbert}[kind](scratch, made)
        made.rename(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
