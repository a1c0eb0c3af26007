"""What the measurements of a trained head share: the public tasks, and gavel's commands on them.

DATA is a folder with these JSONL files, which are other people's work and not in this repository:

    bird/questions.jsonl   BIRD's dev set: question, db_id     (Li et al., NeurIPS 2023; CC BY-SA 4.0)
    bird/train.jsonl.gz    BIRD's train set: question, db_id
    clinc/intents.jsonl    CLINC150's in-scope validation set: text, intent     (Larson et al., 2019; CC BY 3.0)
"""

import argparse
import csv
import gzip
import json
import os
import random
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# The databases of BIRD's train set that are about selling things.
SIMILAR = (
    "retails superstore regional_sales sales car_retails retail_world works_cycles "
    "book_publishing_company books shipping retail_complains"
).split()

Row = tuple[str, str]


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("--gavel", type=Path, default=Path("bin/gavel"), help="the binary")
    flags.add_argument("--data", type=Path, required=True, help="the folder that head_tasks.py describes")
    return flags


def read(data: Path, name: str) -> list[Row]:
    """Return the distinct texts of dev, train, similar or clinc, with their labels."""
    if name == "similar":
        return [row for row in read(data, "train") if row[1] in SIMILAR]
    file, text, label = {
        "dev": ("bird/questions.jsonl", "question", "db_id"),
        "train": ("bird/train.jsonl.gz", "question", "db_id"),
        "clinc": ("clinc/intents.jsonl", "text", "intent"),
    }[name]
    content = (data / file).read_bytes()
    lines = (gzip.decompress(content) if file.endswith(".gz") else content).splitlines()
    return sorted({row[text]: row[label] for row in map(json.loads, lines)}.items())


def split(rows: list[Row], each: int, draw: int) -> tuple[list[Row], list[Row]]:
    """Hold out half of every label, and draw up to `each` examples of it from the other half."""
    by_label = defaultdict(list)
    for row in random.Random(0).sample(rows, len(rows)):
        by_label[row[1]].append(row)
    train, test = [], []
    for members in by_label.values():
        half = len(members) // 2
        train += random.Random(draw).sample(members[:half], min(each, half))
        test += members[half:]
    return train, test


def question(rows: Iterable[Row]) -> dict[str, object]:
    labels = dict.fromkeys(sorted({label for _, label in rows}))
    return {"label": {"type": "choice", "instructions": "What is this about?", "criteria": labels}}


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(*command: str | Path) -> Cost:
    """Run a command to its end, and show its messages only if it fails."""
    start, kilobytes = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        while True:
            ended, status, usage = os.wait4(process.pid, os.WNOHANG)
            if ended:
                break
            # wait4's own peak would include this interpreter's, from before the exec.
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            kilobytes = int(peak[1]) if peak else kilobytes
            time.sleep(0.02)
        if status:
            messages.seek(0)
            raise RuntimeError(f"{command} failed:\n{messages.read()}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, kilobytes / 1024)


class Head:
    """A head in a working folder."""

    def __init__(self, gavel: Path, work: Path, rows: list[Row]) -> None:
        self.gavel, self.work, self.folder = gavel.resolve(), work, work / "head"
        self.questions = question(rows)
        self.rows = write_rows(work / "rows.csv", rows)
        (work / "questions.json").write_text(json.dumps(self.questions))
        self.flags: list[str | Path] = ["--questions", work / "questions.json", "--text-column", "text"]

    def train(self, *more: str | Path) -> Cost:
        return run(self.gavel, "train", self.rows, *more, *self.flags, "--out", self.folder)

    def threshold(self) -> float:
        return float(json.loads((self.folder / "gavel_head.json").read_text())["questions"][0]["threshold"])

    def label(self, rows: list[Row], *more: str) -> tuple[list[tuple[str, float]], Cost]:
        """Return each row's answer and its probability."""
        source, out = write_rows(self.work / "asked.csv", rows), self.work / "answers.csv"
        cost = run(self.gavel, "label", self.folder, source, *self.flags, *self.cache(), *more, "--out", out, "--force")
        with out.open(encoding="utf-8") as file:
            return [(row["label_answer"], float(row["label_probability"])) for row in csv.DictReader(file)], cost

    def cache(self) -> list[str | Path]:
        return ["--cache-dir", self.work / "cache"]

    @contextmanager
    def serve(self, *more: str | Path) -> Iterator[str]:
        """Yield the host and port of a server on loopback."""
        log = self.work / "serve.log"
        command = [self.gavel, "serve", self.folder, "--addr", "127.0.0.1:0", *self.cache(), *more]
        with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
            try:
                while "Ready: POST " not in log.read_text():
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.05)
                yield log.read_text().partition("Ready: POST http://")[2].partition("/")[0]
            finally:
                process.terminate()
