"""Writes a Qwen backbone and its LoRA adapter with seeded weights, in the real file formats."""

import copy
import json
import math
from dataclasses import dataclass
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel

from qwen_shapes import Shape
from seeding import noise, write_json

BASE = "base"


@dataclass(frozen=True)
class Tensor:
    """A tensor that has not been generated yet."""

    name: str
    shape: tuple[int, ...]
    dtype: torch.dtype
    # Unless it is set, the name decides.
    std: float | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape) * int(self.dtype.itemsize)


def generate(seed: str, tensor: Tensor, shape: Shape) -> torch.Tensor:
    """Scale each tensor so that activations stay near 1 and every layer moves the logits."""
    name, hybrid = tensor.name, "layer_types" in shape.config
    mean = 0.0
    if name.endswith("dt_bias"):
        # From head to head, decay goes from about 0.9999 a token to about 0.3.
        heads = tensor.shape[0]
        return torch.tensor([-9 + 10 * i / (heads - 1) for i in range(heads)]).to(tensor.dtype)
    if name.endswith("A_log"):
        std = 0.8
    elif name.endswith("bias"):
        std = 0.3
    elif "norm" in name:
        # Qwen3.5 stores its gains less 1, except in DeltaNet. Larger queries and keys sharpen attention.
        std, mean = 0.2, 1.3 if "self_attn" in name else 1.0
        if hybrid and "linear_attn" not in name:
            mean -= 1
    elif "embed_tokens" in name or "conv1d" in name:
        std = 0.5
    elif any(part in name for part in ("o_proj", "out_proj", "down_proj")):
        std = 2 / math.sqrt(shape.config["num_hidden_layers"] * tensor.shape[1])
    else:
        std = 1 / math.sqrt(tensor.shape[1])
    return noise(f"{seed}/{name}", tensor.shape, tensor.std or std, mean, tensor.dtype)


def write_shard(path: Path, seed: str, tensors: list[Tensor], shape: Shape) -> None:
    """Write a safetensors file one tensor at a time; the library needs them all in memory."""
    # Wider types go first, so that each tensor is aligned.
    tensors = sorted(tensors, key=lambda tensor: (-tensor.dtype.itemsize, tensor.name))
    entries: dict[str, object] = {"__metadata__": {"format": "pt"}}
    offset = 0
    for tensor in tensors:
        dtype = "F32" if tensor.dtype == torch.float32 else "BF16"
        entries[tensor.name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": [offset, offset + tensor.size]}
        offset += tensor.size
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for tensor in tensors:
            file.write(generate(seed, tensor, shape).view(torch.uint8).numpy().data)


def write_shards(folder: Path, seed: str, tensors: list[Tensor], shape: Shape, stem: str) -> None:
    total = sum(tensor.size for tensor in tensors)
    shards: dict[str, list[Tensor]] = {}
    offset = 0
    for tensor in tensors:
        number = offset * shape.shards // total + 1
        shards.setdefault(f"{stem}-{number:05}-of-{shape.shards:05}.safetensors", []).append(tensor)
        offset += tensor.size
    for file, members in shards.items():
        write_shard(folder / file, seed, members, shape)
    weight_map = {tensor.name: file for file, members in shards.items() for tensor in members}
    write_json(folder / "model.safetensors.index.json", {"metadata": {"total_size": total}, "weight_map": weight_map})


def backbone_tensors(backbone: torch.nn.Module, root: str) -> list[Tensor]:
    return [
        Tensor(
            root + name,
            tuple(value.shape),
            torch.float32 if name.endswith(("A_log", "linear_attn.norm.weight")) else torch.bfloat16,
        )
        for name, value in backbone.state_dict().items()
    ]


def with_vision(shape: Shape, architecture: str) -> dict[str, object]:
    """Return the config of a whole Qwen3.5."""
    return {
        "architectures": [architecture],
        "model_type": "qwen3_5",
        "text_config": shape.config,
        "tie_word_embeddings": shape.config["tie_word_embeddings"],
        "vision_config": {"model_type": "qwen3_5", "depth": 1, "hidden_size": 16, "num_heads": 2, "patch_size": 4},
    }


def write_base(folder: Path, seed: str, backbone: torch.nn.Module, shape: Shape) -> None:
    hybrid = "layer_types" in shape.config
    hidden = shape.config["hidden_size"]
    tensors = backbone_tensors(backbone, "model.language_model." if hybrid else "model.")
    if not shape.config["tie_word_embeddings"]:
        tensors.append(Tensor("lm_head.weight", (shape.config["vocab_size"], hidden), torch.bfloat16))
    if not hybrid:
        write_json(folder / "config.json", shape.config)
        if shape.shards == 1:
            write_shard(folder / "model.safetensors", seed, tensors, shape)
        else:
            write_shards(folder, seed, tensors, shape, "model")
        return
    # A few tensors of the vision tower and of multi-token prediction, for loaders to skip.
    skipped = {
        "model.visual.patch_embed.proj.weight": (16, 3, 2, 4, 4),
        "model.visual.blocks.0.attn.qkv.weight": (48, 16),
        "mtp.layers.0.input_layernorm.weight": (hidden,),
        "mtp.norm.weight": (hidden,),
    }
    tensors += [Tensor(name, sizes, torch.bfloat16) for name, sizes in skipped.items()]
    write_json(folder / "config.json", with_vision(shape, "Qwen3_5ForConditionalGeneration"))
    write_shards(folder, seed, tensors, shape, "model.safetensors")


def write_adapter(folder: Path, seed: str, backbone: torch.nn.Module, shape: Shape) -> None:
    targets = sorted({name.rpartition(".")[2] for name, _ in backbone.named_modules() if "_proj" in name})
    config = LoraConfig(
        task_type="FEATURE_EXTRACTION", r=shape.rank, lora_alpha=shape.alpha, lora_dropout=0.05, target_modules=targets
    )
    model = get_peft_model(backbone, config)
    weights = {}
    for name, value in model.named_parameters():
        if ".lora_" in name:
            gain = 1.0 if ".lora_A." in name else 0.2 * shape.rank / shape.alpha
            weights[name] = noise(f"{seed}/{name}", value.shape, gain / math.sqrt(value.shape[1]))
    model.load_state_dict(weights, strict=False, assign=True)
    # peft keeps the targets in a set, whose order would change from run to run.
    model.peft_config["default"].target_modules = targets
    model.peft_config["default"].base_model_name_or_path = BASE
    model.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink()


def skeleton(shape: Shape) -> torch.nn.Module:
    """Return the backbone without any values."""
    with torch.device("meta"):
        return AutoModel.from_config(AutoConfig.for_model(**copy.deepcopy(shape.config)))


def write_tokenizer(folder: Path, tokenizer: Tokenizer) -> None:
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    end = "<|endoftext|>"
    config = {"tokenizer_class": "Qwen2Tokenizer", "eos_token": end, "pad_token": end}
    write_json(folder / "tokenizer_config.json", config)
