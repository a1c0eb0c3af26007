"""What recording the release and checking today's build share: a scratch folder, its inputs, and the commands."""

import hashlib
import json
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
RELEASE = HERE / "release"
FILES = RELEASE / "files"
# What each release before the last stored.
EARLIER = sorted((HERE / "earlier").iterdir())
API = RELEASE / "api/module.export"
TINY = {path.name: path for path in ROOT.glob("model/*/tiny/*")}
# Stands for the scratch folder in the recorded files.
SCRATCH = "/scratch"

MODEL = "laya-english"
EXACT = ["--device=cpu", "--precision=fp32"]
PRICED = [f"laya={MODEL},hourly=0.1", "kev=kev-qwen25,input-price=0.04", *EXACT]
# Each result file, and the command that writes or resumes it.
RUNS = {
    "bench-csv.jsonl": ["bench", *PRICED, "--workload=tickets.csv", "--question=question.json", "--repeat=2"],
    "bench-jsonl.jsonl": ["bench", *PRICED, "--workload=tickets.jsonl", "--question=whole-request.json"],
    "drift.jsonl": [
        *("drift", MODEL, "--device=cpu", "--precisions=bf16"),
        *("--workload=tickets.csv", "--question=question.json"),
    ],
}
CALIBRATED = ["ask", MODEL, "request.json", "--json", "--calibration=calibration.json", *EXACT]


@dataclass(frozen=True)
class Cached:
    """A tiny checkpoint that is widened until gavel keeps its prepared weights."""

    name: str
    precision: str
    config: str
    # The files whose sizes and times name its folder in the cache, in the release's order.
    files: list[str]

    def ask(self, cache: str) -> list[str]:
        flags = ["--device=cpu", f"--precision={self.precision}", f"--cache-dir={cache}"]
        return ["ask", f"wide-{self.name}", "request.json", "--json", *flags]


CACHED = [
    Cached(
        "laya-multilingual",
        "int8",
        "encoder/config.json",
        "rl_agent_config.json encoder/config.json tokenizer/tokenizer_config.json tokenizer/tokenizer.json "
        "model.safetensors".split(),
    ),
    Cached(
        "kev-qwen25",
        "bf16",
        "base/config.json",
        "head.pt tokenizer.json adapter_config.json adapter_model.safetensors base/config.json "
        "base/model.safetensors".split(),
    ),
]
# The release's name for the way in which it prepares weights.
RECIPE = 2
WIDENING = 72
# Each layer's matrices repeat this many values, so that the cache compresses to almost nothing.
PERIOD = 40


def run(command: list[Any], cwd: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise AssertionError(f"`{' '.join(map(str, command))}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _digest(*parts: object) -> str:
    return hashlib.sha256((" ".join(map(str, parts)) + "\n").encode()).hexdigest()[:24]


def _widen(path: Path, width: int) -> None:
    stored = path.read_bytes()
    start = 8 + int.from_bytes(stored[:8], "little")
    tensors, data = json.loads(stored[8:start]), bytearray()
    tensors.pop("__metadata__", None)
    for name, tensor in tensors.items():
        values = stored[start + tensor["data_offsets"][0] : start + tensor["data_offsets"][1]]
        if "layers." in name and len(tensor["shape"]) == 2:
            size = len(values) // math.prod(tensor["shape"])
            if ".mlp." in name:
                tensor["shape"] = [n * WIDENING if n % width == 0 else n for n in tensor["shape"]]
            period, length = values[: PERIOD * size], math.prod(tensor["shape"]) * size
            values = (period * (length // len(period) + 1))[:length]
        tensor["data_offsets"] = [len(data), len(data) + len(values)]
        data += values
    header = json.dumps(tensors).encode()
    header += b" " * (-len(header) % 8)
    path.write_bytes(len(header).to_bytes(8, "little") + header + data)


class Scratch:
    """A folder with the inputs and the checkpoints, in which one gavel runs with none of the caller's settings."""

    def __init__(self, folder: Path, binary: Path) -> None:
        self.folder, self.binary = folder.resolve(), binary.resolve()
        shutil.copytree(HERE / "inputs", self.folder, dirs_exist_ok=True)
        for name in (MODEL, "kev-qwen25"):
            shutil.copytree(TINY[name], self.folder / name)

    def gavel(self, *args: str) -> str:
        return run([self.binary, *args], self.folder, {"PATH": os.environ["PATH"], "HOME": str(self.folder)})

    def widen(self, cached: Cached) -> Path:
        """Write the wide checkpoint, and return the folder in which the release keeps what it prepares."""
        source = self.folder / f"wide-{cached.name}"
        shutil.copytree(TINY[cached.name], source)
        config = json.loads((source / cached.config).read_text())
        for path in source.rglob("*.safetensors"):
            _widen(path, config["intermediate_size"])
        config["intermediate_size"] *= WIDENING
        (source / cached.config).write_text(json.dumps(config))
        files = [source / name for name in cached.files]
        identity = [part for file in files for part in (file, file.stat().st_size, file.stat().st_mtime_ns)]
        return self.folder / "cache/prepared" / _digest(source) / _digest("") / _digest(RECIPE, *identity)
