"""The recording format: a header line, then one case a line. README.md describes it."""

import gzip
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch

FORMAT = 1

# Later transformers would fetch kernels from the Hub, in place of its own arithmetic.
os.environ["USE_HUB_KERNELS"] = "0"


def floats(values: object) -> list[float]:
    """Flatten float32 values into the shortest decimals that read back as the same values."""
    return [float(str(value)) for value in torch.as_tensor(values).float().flatten().numpy()]


@contextmanager
def hidden_states(
    embeddings: torch.nn.Module, layers: Iterable[torch.nn.Module], final: torch.nn.Module
) -> Iterator[dict[str, list[float]]]:
    """Collect the outputs of a backbone's stages while it runs one row."""
    states: dict[str, list[float]] = {}

    def keep(name: str, _module: object, _inputs: object, output: torch.Tensor) -> None:
        states[name] = floats(output)

    stages = {"embeddings": embeddings, **{f"layer.{i}": layer for i, layer in enumerate(layers)}, "final": final}
    hooks = [module.register_forward_hook(partial(keep, name)) for name, module in stages.items()]
    try:
        yield states
    finally:
        for hook in hooks:
            hook.remove()


def read(path: Path) -> dict[tuple[str, str], dict[str, object]]:
    """Return a gzipped recording's cases by name and request."""
    cases = map(json.loads, gzip.decompress(path.read_bytes()).splitlines()[1:])
    return {(case["name"], case["request"]): case for case in cases}


def write(out: Path, packages: list[str], checkpoint: str, cases: Iterable[dict[str, object]]) -> None:
    """Write a recording whole or not at all, gzipped if its name ends in .gz."""
    out.parent.mkdir(parents=True, exist_ok=True)
    header = {
        "format": FORMAT,
        "oracle": ", ".join(f"{package} {version(package)}" for package in packages),
        # A folder's place on the recording machine is of no use to a reader.
        "checkpoint": Path(checkpoint).resolve().name if Path(checkpoint).is_dir() else checkpoint,
    }
    lines = [json.dumps(line, separators=(",", ":"), allow_nan=False) + "\n" for line in [header, *cases]]
    data = "".join(lines).encode()
    draft = out.with_name(out.name + ".partial")
    draft.write_bytes(gzip.compress(data, mtime=0) if out.suffix == ".gz" else data)
    draft.replace(out)
    print(f"{out}: {len(lines) - 1} cases")
