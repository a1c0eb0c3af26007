"""Trains a small Unigram tokenizer with XLM-RoBERTa's pipeline, and records its ids.

usage: record_unigram.py tokenize/testdata

SentencePiece compiles the normaliser from the rules below, and Python's tokenizers gives the ids.
"""

import io
import json
import random
import sys
import tempfile
import unicodedata
from pathlib import Path

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, models, normalizers
from tokenizers import pre_tokenizers as pre

from record_tokenizers import PIECES, make_text, special, write_lines

ADDED = [special("<s>"), special("</s>"), special("<mask>", lstrip=True)]


def rules() -> str:
    """NFKC for the texts' own fragments and their characters, and rules that delete or give a space."""
    fragments = {piece for group in PIECES.values() for piece in group}
    sources = fragments | {character for piece in fragments for character in piece}
    mapping = {source: unicodedata.normalize("NFKC", source) for source in sources if len(source) < 4}
    mapping |= {"\x01": "", "\x7f": "", "\u200b": " ", "\n": " ", "\r": " ", "▁": " "}

    def code_points(text: str) -> str:
        return " ".join(f"{ord(character):X}" for character in text)

    return "".join(f"{code_points(a)}\t{code_points(b)}\n" for a, b in sorted(mapping.items()) if a != b)


def train() -> Tokenizer:
    rng = random.Random(1)
    # What lies above this is unknown to the vocabulary.
    texts = ["".join(c for c in make_text(rng, []) if "\0" < c < "\u3040") for _ in range(3000)]
    trained = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as tsv:
        tsv.write(rules())
        tsv.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=trained,
            vocab_size=500,
            normalization_rule_tsv=tsv.name,
            num_threads=1,
            minloglevel=2,
        )
    proto = vars(sentencepiece_model_pb2)["ModelProto"].FromString(trained.getvalue())
    # Whole scores make for ties.
    tokenizer = Tokenizer(models.Unigram([(piece.piece, round(piece.score)) for piece in proto.pieces], 0))
    tokenizer.normalizer = normalizers.Precompiled(proto.normalizer_spec.precompiled_charsmap)
    tokenizer.pre_tokenizer = pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace()])
    tokenizer.add_tokens(ADDED)
    return tokenizer


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out, rng, tokenizer = Path(sys.argv[1]), random.Random(2), train()
    write_lines(out / "unigram.json", [json.loads(tokenizer.to_str())], ascii_only=False)
    texts = ["", "a <unk>😀 X", "table" * 30, *(make_text(rng, ADDED) for _ in range(300))]
    encoded = tokenizer.encode_batch(texts, add_special_tokens=False)
    recorded = [{"tokenizer": "unigram", "text": t, "ids": e.ids} for t, e in zip(texts, encoded, strict=True)]
    write_lines(out / "recorded-unigram.jsonl", recorded)


if __name__ == "__main__":
    main()
