"""Write the test data of the weights package with torch, safetensors and peft.

Usage: record_weights.py weights/testdata
"""

import argparse
import json
import math
import sys
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file


def record_floats(out: Path) -> None:
    """Every 16-bit pattern widened by torch is too large to store, so store the edges and a sample."""
    edges = [0.0, 1.0, 65504.0, 65519.9, 65520.0, 3.4e38, math.inf, 1e-40, 2.0**-24, 2.0**-25, 1.5 * 2.0**-24]
    edges += [2.0**-14 - step * 2.0**-27 for step in range(9)]  # around half precision's smallest normal
    edges += [1 + step * 2.0**-bits for bits in (8, 11) for step in range(1, 6)]  # ties
    sample = torch.randn(501) * 10 ** torch.empty(501).uniform_(-9, 5)
    values = torch.cat([torch.tensor(edges), -torch.tensor(edges), sample])
    tensors = {"F32": values, "F64": values.double(), "F16": values.half(), "BF16": values.bfloat16()}
    tensors |= {f"{name} widened": tensors[name].float() for name in ("F16", "BF16")}
    tensors |= {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3), "I64": torch.arange(6).reshape(2, 3)}
    save_file(tensors, out / "floats.safetensors", {"format": "pt"})


def record_torch(out: Path) -> None:
    head = torch.nn.ModuleDict({"q": torch.nn.Linear(3, 2)})
    head.load_state_dict({"q.weight": torch.arange(6.0).reshape(2, 3), "q.bias": torch.tensor([-1.5, 0.25])})
    grid = torch.arange(12.0).reshape(3, 4)
    shared = ["twice"]
    root = {
        "head": head.state_dict(),
        "base": "Qwen/Qwen3.5-0.8B-Base",
        "base_revision": None,
        "temperature": 2.3510958125672174,
        "switches": (True, False),
        "integers": [0, 255, 256, 65536, -1, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63)],
        "text": "na\u00efve \U0001f600",
        "tuples": [(), (1,), (1, 2, 3), (1, 2, 3, 4)],
        "keys": {1: "one", 0.5: "half", None: "none"},
        "shared": [shared, shared],
        "many": [str(number) for number in range(300)],  # past the one-byte memo
        "views": {"transposed": grid.T, "window": grid[1:, ::2], "scalar": grid[2, 3], "empty": grid[:0]},
    }
    torch.save(root, out / "head.pt")
    torch.save(root, out / "protocol4.pt", pickle_protocol=4)
    torch.save({"args": argparse.Namespace(rate=1)}, out / "namespace.pt")
    torch.save({"head": torch.ones(2).half()}, out / "half.pt")
    torch.save({"temperature": 1.0}, out / "legacy.pt", _use_new_zipfile_serialization=False)


def tiny_model() -> torch.nn.Module:
    def layer() -> torch.nn.Module:
        mlp = OrderedDict(up_proj=torch.nn.Linear(6, 10), down_proj=torch.nn.Linear(10, 6))
        return torch.nn.ModuleDict({"mlp": torch.nn.Sequential(mlp)})

    return torch.nn.ModuleDict({"layers": torch.nn.ModuleList([layer(), layer()])})


def record_adapter(out: Path, **settings: Any) -> None:
    """Save an adapter, with every matrix of its base before and after PEFT merges it."""
    model = tiny_model()

    def matrices(prefix: str) -> dict[str, torch.Tensor]:
        named = model.named_modules()
        return {prefix + name: m.weight.detach().clone() for name, m in named if isinstance(m, torch.nn.Linear)}

    before = matrices("before.")
    adapted = get_peft_model(model, LoraConfig(r=3, lora_alpha=12, init_lora_weights=False, **settings))
    adapted.save_pretrained(out)
    (out / "README.md").unlink()
    config = json.loads((out / "adapter_config.json").read_text())
    if isinstance(config["target_modules"], list):
        config["target_modules"].sort()  # PEFT writes a set, in any order
    (out / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n")
    adapted.merge_and_unload()
    save_file(before | matrices("after."), out / "merged.safetensors")


def main(out_dir: str) -> None:
    out = Path(out_dir)
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    record_floats(out)
    record_torch(out)
    both = ["up_proj", "down_proj"]
    record_adapter(out / "lora", target_modules=both)
    record_adapter(out / "rslora", target_modules=r"(?!.*down).*_proj", use_rslora=True)
    record_adapter(
        out / "partial",
        target_modules=both,
        exclude_modules=["up_proj"],
        layers_to_transform=1,
        layers_pattern="layers",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
