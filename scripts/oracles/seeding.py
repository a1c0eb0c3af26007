"""What the writers of seeded checkpoints share."""

import json
import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

CHUNK = 1 << 20
# The tiny checkpoints' tokenizers are inputs, read from here. The README beside them says why.
TINY = {path.name: path for path in Path(__file__).resolve().parents[2].glob("model/*/tiny/*")}


def noise(
    seed: str, shape: Sequence[int], std: float, mean: float = 0.0, dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    """Return uniform noise that depends only on the arguments.

    It is scaled from integers, because the last bits of torch.randn depend on the CPU.
    """
    generator = np.random.PCG64(zlib.crc32(seed.encode()))
    values = torch.empty(math.prod(shape), dtype=dtype)
    for chunk in values.split(CHUNK):
        integers = generator.random_raw(-(-len(chunk) // 4)).view(np.int16)[: len(chunk)]
        chunk.copy_(torch.from_numpy(integers).float().mul_(std * math.sqrt(3) / 32768).add_(mean))
    return values.reshape(*shape)


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
