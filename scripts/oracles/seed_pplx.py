"""Write a pplx-decider or d3 checkpoint with seeded weights, in the released layout. Its answers mean nothing."""

import argparse
import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers.models.jev.configuration_jev import DECIDER_PROMPTS

import vocabularies
from qwen_files import Tensor, backbone_tensors, skeleton, with_vision, write_shards, write_tokenizer
from qwen_shapes import PPLX
from seeding import noise, write_json


def write(name: str, out: Path) -> None:
    shape = PPLX[name]
    write_json(out / "config.json", with_vision(shape, "Qwen3_5Model"))
    vision = Tensor("visual.blocks.0.attn.qkv.weight", (48, 16), torch.bfloat16)
    write_shards(out, name, [*backbone_tensors(skeleton(shape), "language_model."), vision], shape, "model")

    prompt = DECIDER_PROMPTS[shape.head.get("prompt", "pplx")]
    text = f"{prompt['system']}\nState:\n\nQuestion:\n\nOptions:\n{prompt['closing']}"
    assert shape.learned_tokens
    tokenizer, codes = vocabularies.with_codes(shape.learned_tokens, text)
    write_tokenizer(out, tokenizer)

    hidden = shape.config["hidden_size"]
    dtype = torch.float32 if shape.head.get("readout_dtype") == "float32" else torch.bfloat16
    readout = noise(f"{name}/readout", (len(codes), hidden), 1.5 / math.sqrt(hidden), dtype=dtype)
    save_file({"weight": readout}, out / "readout.safetensors")
    # The marker comes last, so an interrupted run leaves nothing that loads.
    token_ids = [tokenizer.token_to_id(code) for code in codes]
    write_json(out / "decision_config.json", {**shape.head, "codes": codes, "token_ids": token_ids})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=PPLX)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    write(args.shape, args.out)


if __name__ == "__main__":
    main()
