"""The server under test, and the outcome of a check."""

import os
import re
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
# The tiny checkpoints, by the names that they are served under.
MODELS = {
    "laya": "laya-english",
    "kev": "kev-qwen35",
    "pplx": "pplx-v1",
    "d3": "pplx-d3",
    "clef": "clef-qwen35",
    "mapika": "mapika-isolated",
}
LOADING = ["--device", "cpu", "--precision", "fp32"]
START_SECONDS = 120


@dataclass(frozen=True)
class Server:
    url: str
    key: str | None
    binary: str


@dataclass(frozen=True)
class Outcome:
    name: str
    failure: str = ""
    # Why a requirement that is not met counts as neither passed nor failed.
    exception: str = ""


def attempt(case: Callable[[Server], None], server: Server) -> Outcome:
    failure = ""
    try:
        case(server)
    except Exception:
        failure = traceback.format_exc(limit=-2)
    return Outcome(case.__name__.replace("_", " "), failure)


def spec(name: str) -> str:
    family = MODELS[name].partition("-")[0]
    return f"{name}={ROOT / 'model' / family / 'tiny' / MODELS[name]}"


def isolate() -> None:
    """Drops the settings that would change the server, or send a client anywhere but to it."""
    for name in list(os.environ):
        if name.startswith(("GAVEL_", "TYPESAFE_", "OPENAI_")):
            del os.environ[name]
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"


@contextmanager
def serving(binary: Path, key: str | None, *flags: str) -> Iterator[Server]:
    command = [str(binary), "serve", "--addr", "127.0.0.1:0", *LOADING, *flags, *map(spec, MODELS)]
    command += ["--api-key", key] if key else []
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield Server(wait_until_ready(process, Path(log.name)), key, str(binary))
        finally:
            process.kill()


def wait_until_ready(process: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if ready := re.search(r"Ready.*(http://127\.0\.0\.1:\d+)/", log.read_text()):
            return ready[1]
        time.sleep(0.05)
    raise SystemExit(f"gavel serve did not get ready:\n{log.read_text()}")
