"""Makes the peers' model files.

python export.py float|int8|int4 smollm2|granite OUT_DIR
python export.py distilbert OUT_DIR
python export.py gguf PACKED_DIR OUT_FILE
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHAT_MODELS = {"smollm2": "HuggingFaceTB/SmolLM2-360M-Instruct", "granite": "ibm-granite/granite-4.0-350m"}
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = Path(__file__).parent.parent / "tests/tools"


def download(repository: str) -> Path:
    """File by file, since a mirror may not list a repository."""
    from huggingface_hub import hf_hub_download

    own = ["vocab.txt"] if repository == DISTILBERT else ["generation_config.json", "tokenizer.json"]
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


def export_float(model: str, _scratch: Path, out: Path) -> None:
    """The config and tokenizer, and each KL text's tokens with the f32 logits after them."""
    import torch
    from tokenizers import Tokenizer
    from transformers import AutoModelForCausalLM

    source = download(CHAT_MODELS[model])
    for name in ["config.json", "tokenizer.json", "tokenizer_config.json"]:
        shutil.copyfile(source / name, out / name)
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    network = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32).eval()
    for language in ["english", "chinese"]:
        tokens = tokenizer.encode((TEXTS / f"{language}.txt").read_text("utf-8"), add_special_tokens=False).ids
        (out / f"{language}.json").write_text(json.dumps(tokens))
        with torch.no_grad():
            network(torch.tensor([tokens]), use_cache=False).logits.numpy().tofile(out / f"{language}.f32")


def build_onnx(model: str, precision: str, scratch: Path, *options: str) -> None:
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", precision, "-e", "cpu"]
    paths = ["-i", download(CHAT_MODELS[model]), "-o", scratch, "-c", scratch / "cache"]
    # Unpruned, prefill scores the vocabulary at every position. Shared, the embedding table escapes quantising.
    common = ["prune_lm_head=true", "shared_embeddings=false", "hf_token=false"]
    subprocess.run([*builder, *paths, "--extra_options", *common, *options], check=True)


def add_unpruned_graph(folder: Path) -> None:
    """A second graph on the same weights, with logits at every position, for the KL."""
    import onnx

    model = onnx.load(folder / "model.onnx", load_external_data=False)
    nodes = {node.name: node for node in model.graph.node}
    gather, unsqueeze = nodes["/lm_head/prune/Gather"], nodes["/lm_head/prune/Unsqueeze"]
    unsqueeze.CopyFrom(onnx.helper.make_node("Identity", [gather.input[0]], list(unsqueeze.output)))
    model.graph.node.remove(gather)
    for value in [*model.graph.value_info, *model.graph.output]:
        if value.name == "logits" or value.name.startswith("/lm_head/"):
            value.type.tensor_type.ClearField("shape")
    (folder / "unpruned.onnx").write_bytes(model.SerializeToString())


def export_int8(model: str, scratch: Path, out: Path) -> None:
    build_onnx(model, "fp32", scratch)
    quantize(scratch / "model.onnx", out)
    add_unpruned_graph(out)


def export_int4(model: str, scratch: Path, out: Path) -> None:
    """MatMulNBits. Accuracy level 4 lets the runtime compute in int8."""
    build_onnx(model, "int4", scratch, "accuracy_level=4", "block_size=32", "op_types_to_quantize=MatMul/Gather")
    for name in ["model.onnx", "model.onnx.data"]:
        (scratch / name).rename(out / name)
    add_unpruned_graph(out)


def export_distilbert(scratch: Path, out: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    source = download(DISTILBERT)
    model = AutoModelForSequenceClassification.from_pretrained(source, attn_implementation="eager").eval()
    tokenizer = AutoTokenizer.from_pretrained(source)
    # One of the texts is padded, or the trace could leave the mask out.
    traced = tokenizer(["A longer text to trace.", "A text."], padding=True, return_tensors="pt")
    inputs = ["input_ids", "attention_mask"]
    torch.onnx.export(
        model,
        tuple(traced[name] for name in inputs),
        scratch / "model.onnx",
        input_names=inputs,
        output_names=["logits"],
        dynamic_axes={"logits": {0: "texts"}} | {name: {0: "texts", 1: "tokens"} for name in inputs},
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


def main(kind: str, *arguments: str) -> None:
    *sources, out = arguments
    # The result appears whole or not at all, so that an interrupted export is made again.
    with tempfile.TemporaryDirectory(dir=Path(out).parent) as folder:
        scratch, made = Path(folder), Path(folder) / "made"
        if kind == "gguf":
            export_gguf(Path(sources[0]), scratch, made)
        else:
            made.mkdir()
            exports = {"float": export_float, "int8": export_int8, "int4": export_int4, "distilbert": export_distilbert}
            exports[kind](*sources, scratch, made)
        made.rename(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
