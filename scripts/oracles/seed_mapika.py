"""Write a checkpoint of Mapika's decider with seeded weights, in the released layout. Its answers mean nothing."""

import argparse
import dataclasses
import math
from pathlib import Path

import torch
from decider.systemone import ISOLATED

import vocabularies
from qwen_files import Tensor, backbone_tensors, skeleton, write_shard, write_shards, write_tokenizer
from qwen_shapes import MAPIKA
from seeding import write_json


def write(name: str, out: Path) -> None:
    shape = MAPIKA[name]
    write_json(out / "config.json", {"architectures": ["Qwen3_5ForCausalLM"], **shape.config})
    hidden = shape.config["hidden_size"]
    # The embedding is the head too, so it has the scale of the other families' heads.
    tensors = [
        dataclasses.replace(tensor, std=1.5 / math.sqrt(hidden)) if "embed_tokens" in tensor.name else tensor
        for tensor in backbone_tensors(skeleton(shape), "model.language_model.")
    ]
    if not shape.config["tie_word_embeddings"]:
        tensors.append(Tensor("lm_head.weight", (shape.config["vocab_size"], hidden), torch.bfloat16))
    if shape.shards == 1:
        write_shard(out / "model.safetensors", name, tensors, shape)
    else:
        write_shards(out, name, tensors, shape, "model")

    # A token that runs from an option's end into the next line shows whether the two were tokenized apart.
    prompt = f"Context:\n\nQuestion: {ISOLATED}\nOptions:\n(A) no.\n(B) yes\nAnswer: ("
    assert shape.learned_tokens
    write_tokenizer(out, vocabularies.with_codes(shape.learned_tokens, prompt)[0])
    # The marker comes last, so an interrupted run leaves nothing that loads.
    write_json(out / "decider_config.json", shape.head)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=MAPIKA)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    write(args.shape, args.out)


if __name__ == "__main__":
    main()
