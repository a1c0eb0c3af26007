"""Times a trained head beside its peers, on a quiet machine. It takes under four minutes on two cores.

Training is set against sentence-transformers with one scikit-learn regression on the vectors, with no
cross-validation and no n-grams. Answering is set against ONNX Runtime's bare encoder in fp32, with the texts
already tokenized, and for batches sorted by length. All run all-MiniLM-L6-v2 on all cores.
"""

import http.client
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import head_tasks as tasks
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

ROUNDS = 3
PEER_TRAINING = """
import csv, pathlib, sys, time
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
start = time.perf_counter()
texts, labels = zip(*list(csv.reader(open(sys.argv[1], encoding="utf-8")))[1:])
vectors = SentenceTransformer(sys.argv[2], device="cpu").encode(list(texts), normalize_embeddings=True)
LogisticRegression(C=100, max_iter=200).fit(vectors, labels)
pathlib.Path(sys.argv[3]).write_text(str(time.perf_counter() - start))
"""


def report(what: str, ours: str, theirs: str, ratio: float | None = None) -> None:
    print(f"| {what} | {ours} | {theirs} | {f'{ratio:.2f}×' if ratio else ''} |", flush=True)


def time_training(gavel: Path, work: Path, rows: list[tasks.Row]) -> None:
    quarter = tasks.Head(gavel, work, rows[: len(rows) // 4]).train()
    head = tasks.Head(gavel, work, rows)
    ours = head.train()
    theirs = tasks.run(sys.executable, "-c", PEER_TRAINING, head.rows, tasks.ENCODER, work / "seconds")
    after_imports = float((work / "seconds").read_text())
    for what, a, b in [
        (f"training on {len(rows):,} rows", ours.seconds, theirs.seconds),
        ("the same, less Python's imports", ours.seconds, after_imports),
        ("the same, in CPU time", ours.cpu_seconds, theirs.cpu_seconds),
    ]:
        report(what, f"{a:.1f} s", f"{b:.1f} s", b / a)
    memory = f"{ours.megabytes:.0f} MB; {quarter.megabytes:.0f} MB on a quarter of the rows"
    report("peak memory in training", memory, f"{theirs.megabytes:.0f} MB")


class Runtime:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.tokenizer = Tokenizer.from_file(hf_hub_download(tasks.ENCODER, "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.enable_padding()

    def inputs(self, texts: list[str]) -> dict[str, Any]:
        encoded = self.tokenizer.encode_batch(texts)
        ids, mask = np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}

    def run(self, inputs: dict[str, Any]) -> None:
        self.session.run(None, inputs)

    def batches(self, texts: list[str], size: int) -> list[dict[str, Any]]:
        ordered = sorted(texts, key=lambda text: len(self.tokenizer.encode(text)))
        return [self.inputs(ordered[i : i + size]) for i in range(0, len(ordered), size)]


def seconds_each(call: Callable[[Any], None], arguments: Sequence[Any]) -> list[float]:
    time.sleep(0.5)  # The other side's threads stop spinning.
    seconds = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - start)
    return seconds


def time_requests(head: tasks.Head, runtime: Runtime, texts: list[str]) -> None:
    bodies = [json.dumps({"state": text, "questions": head.questions}).encode() for text in texts]
    inputs = [runtime.inputs([text]) for text in texts]
    ours, theirs = [], []
    with head.serve() as address:
        connection = http.client.HTTPConnection(address)

        def post(body: bytes) -> None:
            connection.request("POST", "/v1/systemone", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            reply = response.read()
            assert response.status == 200, reply

        for turn in range(ROUNDS):
            ours += seconds_each(post, bodies[turn::ROUNDS])
            theirs += seconds_each(runtime.run, inputs[turn::ROUNDS])
    a, b = 1000 * statistics.median(ours), 1000 * statistics.median(theirs)
    tokens = statistics.mean(x["input_ids"].size for x in inputs)
    report(f"one request of {tokens:.0f} tokens, median", f"{a:.2f} ms, over HTTP", f"{b:.2f} ms", b / a)


def time_batches(head: tasks.Head, runtime: Runtime, rows: list[tasks.Row]) -> None:
    ours, theirs = [], []
    for size in [8, 32]:
        theirs.append(sum(seconds_each(runtime.run, runtime.batches([text for text, _ in rows], size))))
        time.sleep(0.5)
        ours.append(head.label(rows)[1].seconds)
    a, b = len(rows) / min(ours), len(rows) / min(theirs)
    report(f"rows a second, of {len(rows):,}; the better of two runs", f"{a:.0f}, through `label`", f"{b:.0f}", a / b)


def main() -> None:
    flags = tasks.parser(__doc__)
    flags.add_argument("--rows", type=int, default=10_000, help="how many to train on; the other counts follow it")
    flags.add_argument("--skip-training", action="store_true", help="time only the answers")
    args = flags.parse_args()
    dev = tasks.read(args.data, "dev")
    rows = random.Random(0).sample(tasks.read(args.data, "train") + dev, args.rows)
    runtime = Runtime()
    with tempfile.TemporaryDirectory() as folder:
        # This training also fetches the encoder, so that no download is timed.
        head = tasks.Head(args.gavel, Path(folder), tasks.split(dev, 1000, 0)[0])
        head.train()
        print("| | gavel | peer | gavel is faster by |\n|---|---|---|---|")
        time_requests(head, runtime, [text for text, _ in random.Random(0).sample(dev, min(args.rows // 8, len(dev)))])
        time_batches(head, runtime, rows[: args.rows * 3 // 10])
        if not args.skip_training:
            time_training(args.gavel, Path(folder), rows)


if __name__ == "__main__":
    main()
