"""Records a tiny trained head for model/head, and scikit-learn's fits for train/internal/logistic.

usage: record_head.py      (from the repository's root)

The encoder is seeded, and the texts are the guide's tickets. sentence-transformers gives the vectors and
scikit-learn the TF-IDF and the regressions. The folder is written here, from its documented format.
"""

import csv
import hashlib
import json
import shutil
import string
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import save_file
from scipy.sparse import hstack
from scipy.special import softmax
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertModel

import recording
from seeding import noise, write_json

FOLDER = Path("model/head/tiny/head-bert")
PACKAGES = ["sentence-transformers", "scikit-learn", "transformers", "tokenizers", "torch"]
WIDTH, LONGEST = 32, 256
FLAT_LEAD, FADE = 0.001, 0.05
with open("docs/tickets/tickets.csv", encoding="utf-8") as file:
    TICKETS = list(csv.DictReader(file))
QUESTIONS = json.loads(Path("docs/tickets/questions.json").read_text(encoding="utf-8"))
QUESTIONS["length"] = {"type": "score", "instructions": "How long is it?", "criteria": ["short", "medium", "long"]}
# Set by hand, not fitted: the recording tests how they are applied.
TEMPERATURES = {"team": 2.0, "refund": 1.5, "length": 2.5}


def seed_encoder(folder: Path, texts: list[str]) -> None:
    words = Counter(word.strip(string.punctuation) for text in texts for word in text.lower().split())
    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters]
    tokens += [f"##{letter}" for letter in letters] + sorted(w for w in words if len(w) > 1 and w.isalnum())
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=WIDTH,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=LONGEST,
    )
    config.save_pretrained(folder)

    def values(name: str, shape: torch.Size) -> torch.Tensor:
        """The tokens outweigh the rest, so that texts with the same words have similar vectors."""
        if name.endswith("LayerNorm.weight"):
            return noise(name, shape, 0.1, 1.0)
        return noise(name, shape, 1.0 if "word_emb" in name else 0.1 if len(shape) > 1 else 0.02)

    shapes = {name: t.shape for name, t in BertModel(config, add_pooling_layer=False).state_dict().items()}
    save_file({name: values(name, shape).half() for name, shape in shapes.items()}, folder / "model.safetensors")
    BertWordPieceTokenizer({token: i for i, token in enumerate(tokens)}).save(str(folder / "tokenizer.json"), False)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": LONGEST})
    write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": WIDTH, "pooling_mode_mean_tokens": True})
    modules = enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
    write_json(
        folder / "modules.json",
        [{"idx": i, "name": str(i), "path": p, "type": f"sentence_transformers.models.{k}"} for i, (p, k) in modules],
    )


def text_of(state: str | dict[str, str]) -> str:
    return state if isinstance(state, str) else "\n".join(state[key] for key in sorted(state))


def ngrams_of(tokens: list[int]) -> list[tuple[int, int]]:
    return [(token, -1) for token in tokens] + list(pairwise(tokens))


def unit(vector: Any) -> Any:
    return vector / np.linalg.norm(vector)


class Oracle:
    def __init__(self, texts: list[str], labels: dict[str, list[int]]) -> None:
        self.encoder = SentenceTransformer(str(FOLDER / "encoder"), device="cpu").float()
        self.examples = self.encoder.encode(texts, normalize_embeddings=True)
        self.tfidf = TfidfVectorizer(analyzer=ngrams_of, sublinear_tf=True)
        features = hstack([self.examples, self.tfidf.fit_transform(map(self.tokens, texts))]).tocsr()
        self.unknown_idf = float(self.tfidf.idf_.max())
        self.fits = {name: LogisticRegression(C=30, max_iter=1000).fit(features, y) for name, y in labels.items()}
        # Each question has examples of its own.
        self.members = {name: np.arange(i, len(texts), i + 1, dtype=np.int32) for i, name in enumerate(labels)}
        self.min_similarity = 0.73

    def tokens(self, text: str) -> list[int]:
        return list(self.encoder.tokenizer(text, add_special_tokens=False)["input_ids"])

    def rows(self, tokens: list[int]) -> list[list[int]]:
        count, first, last = max(1, -(-len(tokens) // (LONGEST - 2))), 2, 3
        return [[first, *tokens[i * len(tokens) // count : (i + 1) * len(tokens) // count], last] for i in range(count)]

    def vector(self, rows: list[list[int]]) -> Any:
        inputs = [{"input_ids": torch.tensor([row]), "attention_mask": torch.ones(1, len(row)).long()} for row in rows]
        with torch.no_grad():
            return unit(sum(unit(self.encoder(x)["sentence_embedding"][0].numpy()) for x in inputs))

    def ngram_features(self, tokens: list[int]) -> Any:
        """scikit-learn drops unknown n-grams before it normalises, and a head does so after."""
        self.tfidf.norm = self.tfidf._tfidf.norm = None
        known = self.tfidf.transform([tokens]).toarray()[0]
        unknown = [n for ngram, n in Counter(ngrams_of(tokens)).items() if ngram not in self.tfidf.vocabulary_]
        return known / (np.linalg.norm([*known, *(1 + np.log(unknown)) * self.unknown_idf]) or 1)

    def case(self, name: str, state: str | dict[str, str], question: str) -> dict[str, object]:
        tokens = self.tokens(text_of(state))
        rows = self.rows(tokens)
        vector = self.vector(rows)
        logits = self.fits[question].predict_log_proba([[*vector, *self.ngram_features(tokens)]])[0]
        nearest = (self.examples[self.members[question]] @ vector).max()
        trust = np.clip((nearest - self.min_similarity) / (FADE * (1 - self.min_similarity)), FLAT_LEAD, 1)
        probabilities = trust * softmax(logits / TEMPERATURES[question]) + (1 - trust) / len(logits)
        print(f"{name} {question}: {len(tokens)} tokens, nearest {nearest:.3f}, trust {trust:.3f}")
        return {
            "name": f"{name}/{question}",
            "request": json.dumps({"state": state, "questions": {question: QUESTIONS[question]}}),
            "input_tokens": sum(map(len, rows)),
            "rows": [{"tokens": row, "probabilities": probabilities.tolist()} for row in rows],
        }

    def save(self) -> None:
        known = sorted(self.tfidf.vocabulary_)
        assert [self.tfidf.vocabulary_[ngram] for ngram in known] == list(range(len(known)))
        tensors = {"ngrams": np.array(known, np.int32), "idf": self.tfidf.idf_, "examples": self.examples}
        for i, (name, fit) in enumerate(self.fits.items()):
            weights, bias = fit.coef_, fit.intercept_
            if len(bias) == 1:  # With two classes it keeps only their difference.
                weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
            parts = {"dense": weights[:, :WIDTH], "sparse": weights[:, WIDTH:].T, "bias": bias}
            tensors |= {f"questions.{i}.{k}": v for k, v in {**parts, "examples": self.members[name]}.items()}
        path = FOLDER / "weights.safetensors"
        save_arrays({k: np.ascontiguousarray(v, v.dtype.kind + "4") for k, v in tensors.items()}, path)
        calibration = {"threshold": 0.6, "min_similarity": self.min_similarity}
        revision = hashlib.sha256((FOLDER / "encoder/model.safetensors").read_bytes()).hexdigest()
        config = {
            "version": 1,
            "encoder": {"id": "", "revision": revision, "prefix": ""},
            "weights_sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
            "unknown_idf": self.unknown_idf,
            "questions": [
                {"id": name, "question": QUESTIONS[name], "temperature": TEMPERATURES[name], **calibration}
                for name in self.fits
            ],
        }
        write_json(FOLDER / "gavel_head.json", config)


def record_head() -> None:
    texts = [text_of({key: ticket[key] for key in ("subject", "body")}) for ticket in TICKETS]
    shutil.rmtree(FOLDER, ignore_errors=True)
    seed_encoder(FOLDER / "encoder", texts)
    labels = {
        "team": [list(QUESTIONS["team"]["criteria"]).index(ticket["team"]) for ticket in TICKETS],
        "refund": [int(ticket["refund"] == "yes") for ticket in TICKETS],
        "length": [int(np.digitize(len(text), [65, 80])) for text in texts],
    }
    oracle = Oracle(texts, labels)
    oracle.save()
    states: dict[str, str | dict[str, str]] = {
        "object": {"subject": "Declined", "body": "My card is refused, and the bank sees no problem."},
        "text": "The package is held at customs, and I want my money back.",
        "repeats": "refund refund refund, the the parcel",
        "unlike": "¿¿ ¿¿ ¿¿ ¿¿",
        "empty": "",
        "long": " ".join(texts[:15]),
        "pieces": " ".join(texts[:40]),
    }
    cases = [oracle.case(name, state, question) for name, state in states.items() for question in QUESTIONS]
    recording.write(FOLDER / "expected.jsonl.gz", PACKAGES, str(FOLDER), cases)


def regressions() -> Iterator[dict[str, object]]:
    """Noisy classes, with dense and sparse features. A soft target is a row for each class, weighted."""
    rng = np.random.default_rng(0)
    for classes, c, ratio, soft in [(2, 10, 1, False), (3, 1, 1, False), (12, 100, 3, False), (4, 10, 3, True)]:
        truth = np.arange(60) % classes
        dense = np.round(0.4 * (rng.normal(size=(classes, 5))[truth] + rng.normal(size=(60, 5))), 3)
        sparse = np.round(rng.random((60, 40)) * (rng.random((60, 40)) < 0.08), 3)
        targets = np.eye(classes)[truth]
        if soft:
            targets = softmax(2 * targets + rng.normal(size=targets.shape), axis=1)
        features = np.hstack([dense, sparse * np.sqrt(ratio)])
        # With two classes it has one vector, the difference of two, whose penalty is twice theirs.
        fit = LogisticRegression(C=2 * c if classes == 2 else c, fit_intercept=False, tol=1e-12, solver="newton-cg")
        fit.fit(np.repeat(features[:50], classes, 0), np.tile(np.arange(classes), 50), targets[:50].flatten())
        arrays = {"dense": dense, "sparse": sparse, "targets": targets, "probabilities": fit.predict_proba(features)}
        yield {"c": c, "ratio": ratio, "fitted": 50, **{name: array.tolist() for name, array in arrays.items()}}


if __name__ == "__main__":
    record_head()
    recording.write(Path("train/internal/logistic/testdata/fits.jsonl.gz"), ["scikit-learn"], "seeded", regressions())
