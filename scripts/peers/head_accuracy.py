"""Measures a trained head's accuracy, calibration and caution on held-out rows, beside its peers.

The peers are scikit-learn's regression at C=100 on the same encoder's vectors, on the TF-IDF of words and pairs
of words, and on both. Half of each task is held out, and the few-shot figures are means over three draws.
"""

import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import head_tasks as tasks
import numpy as np
from scipy.sparse import hstack
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

ALL = 1000
# Each task's examples a class, and the task whose texts are off its topic.
TASKS = {"dev": ([5, 20, ALL], "clinc"), "similar": ([5, ALL], "clinc"), "clinc": ([5, ALL], "dev")}
OFF_TOPIC_ROWS = 300


def calibration_error(probabilities: list[float], right: list[bool]) -> float:
    gaps: dict[int, float] = defaultdict(float)
    for p, is_right in zip(probabilities, right, strict=True):
        gaps[min(int(p * 10), 9)] += p - is_right
    return sum(map(abs, gaps.values())) / len(right)


def measure_head(head: tasks.Head, test: list[tasks.Row], off_topic: list[tasks.Row]) -> dict[str, float]:
    answers, _ = head.label(test + off_topic)
    right = [answer == label for (answer, _), (_, label) in zip(answers, test, strict=False)]
    sure = [p >= head.threshold() for _, p in answers]
    flat = 1 / len({label for _, label in test}) + 0.0011
    kept = [is_right for is_right, is_sure in zip(right, sure, strict=False) if is_sure]
    return {
        "gavel": 100 * statistics.mean(right),
        "ECE": calibration_error([p for _, p in answers[: len(test)]], right),
        "pass": 100 * len(kept) / len(test),
        "of those right": 100 * statistics.mean(kept) if kept else float("nan"),
        "off-topic held": 100 - 100 * statistics.mean(sure[len(test) :]),
        "off-topic flat": 100 * statistics.mean(p <= flat for _, p in answers[len(test) :]),
    }


def measure_regressions(vectors: dict[str, Any], train: list[tasks.Row], test: list[tasks.Row]) -> dict[str, float]:
    texts, labels = zip(*train, *test, strict=True)
    n, dense = len(train), np.array([vectors[text] for text in texts])
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts[:n]).transform(texts)
    return {
        kind: 100 * LogisticRegression(C=100, max_iter=200).fit(x[:n], labels[:n]).score(x[n:], labels[n:])
        for kind, x in {"encoder": dense, "words": words, "both": hstack([dense, words]).tocsr()}.items()
    }


def measure_setfit(work: Path, train: list[tasks.Row], test: list[tasks.Row]) -> dict[str, float]:
    """The recipe of arXiv:2209.11055: 20 pairs of each kind for every example, and one epoch."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(tasks.ENCODER)
    settings = TrainingArguments(output_dir=str(work), num_iterations=20, save_strategy="no", report_to="none")
    texts, labels = zip(*train, strict=True)
    start = time.process_time()
    Trainer(model=model, args=settings, train_dataset=Dataset.from_dict({"text": texts, "label": labels})).train()
    seconds = time.process_time() - start
    answers = model.predict([text for text, _ in test])
    right = [answer == label for answer, (_, label) in zip(answers, test, strict=True)]
    return {"SetFit": 100 * statistics.mean(map(bool, right)), "SetFit CPU s": seconds}


def main() -> None:
    flags = tasks.parser(__doc__)
    flags.add_argument("--tasks", nargs="+", default=list(TASKS), choices=TASKS)
    flags.add_argument("--each", type=int, nargs="+", help="examples a class, in place of each task's own")
    flags.add_argument("--draws", type=int, default=3)
    flags.add_argument("--encoder", default=tasks.ENCODER, help="gavel's; the peers keep the default")
    flags.add_argument("--peers", nargs="*", default=["regressions"], choices=["regressions", "setfit"])
    flags.add_argument("--opaque", action="store_true", help="number the options, so that their names teach nothing")
    args = flags.parse_args()
    for name in args.tasks:
        sizes, other = TASKS[name]
        rows = tasks.read(args.data, name)
        if args.opaque:
            labels = sorted({label for _, label in rows})
            rows = [(text, f"c{labels.index(label)}") for text, label in rows]
        off_topic = random.Random(0).sample(tasks.read(args.data, other), OFF_TOPIC_ROWS)
        vectors = {}
        if "regressions" in args.peers:
            texts = [text for text, _ in rows]
            encoded = SentenceTransformer(tasks.ENCODER, device="cpu").encode(texts, normalize_embeddings=True)
            vectors = dict(zip(texts, encoded, strict=True))
        for each in args.each or sizes:
            results = []
            for draw in range(args.draws if each < ALL else 1):
                train, test = tasks.split(rows, each, draw)
                with tempfile.TemporaryDirectory() as folder:
                    head = tasks.Head(args.gavel, Path(folder), train)
                    result = {"gavel CPU s": head.train("--encoder", args.encoder).cpu_seconds}
                    result |= measure_head(head, test, off_topic)
                    if "regressions" in args.peers:
                        result |= measure_regressions(vectors, train, test)
                    if "setfit" in args.peers:
                        result |= measure_setfit(Path(folder), train, test)
                results.append(result)
            means = ", ".join(f"{key} {np.mean([r[key] for r in results]):.3g}" for key in results[0])
            print(f"{name}, {len(train)} examples, {len(test)} held out: {means}", flush=True)


if __name__ == "__main__":
    main()
