"""Write a tiny Clef checkpoint with seeded weights, in the real file formats."""

import argparse
import math
from pathlib import Path

import torch
from clef_finetune._vendor import joint_schema_model as upstream
from safetensors.torch import save_file

import vocabularies
from qwen_files import skeleton, write_base, write_tokenizer
from qwen_shapes import DECIDER, Shape
from seeding import noise, write_json

NAME = "clef-qwen35"
BACKBONE = {**DECIDER["decider-qwen35"].config, "tie_word_embeddings": False}
LEARNED_TOKENS = 720
HEAD = {
    "hidden_size": BACKBONE["hidden_size"],
    "width": 24,
    "routing_layers": 2,
    "layers": 2,
    "heads": 3,
    "feedforward": 40,
}
# The joint scale is beyond its cap of ln 100, and the gate brings it back to about 3.
SCALARS = {"prior_logit_scale": 1.5, "joint_logit_scale": 5.0, "residual_gate": -3.5}
# The tokenizer learns these, so that rows are about as long as the real one makes them.
PROMPT = [
    f"system\n{upstream.SYSTEM_PROMPT}\nuser\nSTATE:\nassistant\n\nJOINT SCHEMA DECISIONS:",
    *[
        "\n\nSCHEMA FIELDS:\n\nFIELD 1\nID: q\nTYPE: noul choice score\nINSTRUCTION: \nALLOWED OPTIONS:\n"
        'OPTION 1: {"option_id":"true"}\nOPTION 2: {"description":"a","option_id":"false"}\nEND FIELD\n',
        *(description for _, description in upstream.question_options({"type": "noul"})),
    ]
    * 4,
]


def generate(key: str, shape: torch.Size) -> torch.Tensor:
    """Scale each tensor so that every part of the head moves the logits."""
    if key in SCALARS:
        return torch.tensor(SCALARS[key])
    if len(shape) == 1:
        return noise(f"{NAME}/{key}", shape, 0.3, float(key.endswith("weight")))
    gain = {"residual_scorer.3.weight": 30, "type_embedding.weight": 4, "option_lexical_projection.weight": 12}
    return noise(f"{NAME}/{key}", shape, gain.get(key, 1) / math.sqrt(shape[1]))


def write(out: Path) -> None:
    shape = Shape(BACKBONE, shards=2)
    write_base(out, NAME, skeleton(shape), shape)
    write_tokenizer(out, vocabularies.qwen(LEARNED_TOKENS, PROMPT * 25))
    head = upstream.JointSchemaHead(**HEAD).state_dict()
    tensors = {key: generate(key, value.shape).bfloat16() for key, value in head.items()}
    save_file(tensors, out / "joint_head.safetensors")
    write_json(out / "joint_head_config.json", HEAD)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=[NAME])
    parser.add_argument("out", type=Path)
    write(parser.parse_args().out)


if __name__ == "__main__":
    main()
