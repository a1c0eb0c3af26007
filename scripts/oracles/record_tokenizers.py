"""Trains small tokenizers with the real pipelines and records their ids.

usage: record_tokenizers.py tokenize/testdata

It writes NAME.json for each tokenizer, pieces.json with the fragments that test
texts are made of, and recorded.jsonl with the ids that Python's tokenizers gives.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, trainers
from tokenizers import pre_tokenizers as pre

QWEN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_MARKS = QWEN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
# It has no hand-written splitter, leaves gaps and can match nothing.
OTHER_REGEX = r"\p{Lu}?\p{Ll}+|\d{1,3}|\s+(?!\S)|[\p{P}\p{S}]*"

PIECES = {
    "english": "the The THE which table answer question routing database a I x".split(),
    "scripts": (
        "Straße naïve Việt İı ǅ ſ λόγος ΟΔΟΣ вопрос שָׁלוֹם سُؤَال جواب क्ष हिन्दी বাংলা "
        "தமிழ் คำถาม ที่ བོད 问题 答え カタカナ ｶﾞ 질문 가 𠮷 𝒜 ﬁ ʼ"
    ).split(),
    "contractions": ("'s 't 're 've 'm 'll 'd 'S 'T 'RE 'vE 'M 'Ll 'D 'ſ ’s ' '' 'l 'r don't WE'LL").split(),
    "numbers": "0 7 42 2024 1234567 3.14 -1e9 ٣٤ ४२ ½ ² Ⅻ ① 𝟗".split(),
    "signs": '. , ! ?! ... _ - {" ": "} [ ] < > | \\ / $ € © Ⓐ ▁ ▁▁ Ġ <0x41>'.split(),
    "emoji": ["😀", "👍🏽", "👩\u200d💻", "🇳🇴", "❤\ufe0f", "1\ufe0f\u20e3", "🫩"],
    "blanks": [" ", " ", " ", "  ", "   ", " " * 26],
    "breaks": ["\n", "\n\n", "\r\n", "\r", "\t", "\t\t", " \n", "\n "],
    "spaces": list("\v\f\x85\xa0\u1680\u2000\u2003\u2028\u2029\u202f\u205f\u3000"),
    "controls": list("\0\x01\x1c\x1f\x7f\x9f\xad\u180e\u200b\u200d\ufeff\ufffd\uffff"),
    "marks": [
        *"\u0301\u0302\u0308\u0323\u0327\u0334\u0344\u0345\u034f\u05b0\u093c\u0f73\u3099",
        "e\u0301",
        "a\u0302\u0323",
        "o" + "\u0315" * 33 + "\u0301",
    ],
    "composing": [
        *"\u1100\u1161\u11a7\u11a8\u212b\u2126\u0958\u09c7\u09be\uf900\U0001d15e",
        "\u1112\u1161\u11ab",
        "\U00011099\U000110ba",
        "\U00010041\u0301",
    ],
    # Marks and compositions from after Unicode 9, and characters from 16 and 17.
    "recent": [
        *"\u07fd\u1ac0\u1df6\u0897\u1c89\u088f\u1acf\U00011de0\U000323b0\U0010ffff",
        "\U00011935\U00011930",
        "\U000105d2\u0307",
        "a\u1df9\u0301",
    ],
}


def special(content: str, lstrip: bool = False) -> AddedToken:
    return AddedToken(content, special=True, normalized=False, lstrip=lstrip)


ENGLISH_TOKENS = [
    *(AddedToken(" " * n, normalized=True) for n in (24, 4, 3, 2)),
    AddedToken("|||IP_ADDRESS|||", normalized=True),
    *(special(name) for name in ("[UNK]", "[CLS]", "[SEP]", "[PAD]")),
    special("[MASK]", lstrip=True),
]
MULTILINGUAL_TOKENS = [
    *(special(name) for name in ("<pad>", "<eos>", "<bos>", "<unk>")),
    special("<mask>", lstrip=True),
    *(AddedToken(run, normalized=False) for run in ("\n", "\n\n", "\t", "▁▁", "▁▁▁")),
]
KEV_TOKENS = [
    *(special(f"<|{name}|>") for name in ("endoftext", "im_start", "im_end")),
    *(AddedToken(name, normalized=False) for name in ("<think>", "</think>")),
]
FLAGGED_TOKENS = [
    AddedToken("<r>", rstrip=True, normalized=False),
    AddedToken("<both>", lstrip=True, rstrip=True, normalized=True),
    AddedToken("\t", lstrip=True, rstrip=True, normalized=False),
    AddedToken("\u2003", normalized=False),
    AddedToken("the", single_word=True, normalized=False),
    AddedToken("table", single_word=True, lstrip=True, normalized=True),
    AddedToken("he", normalized=False),
    AddedToken("cafe\u0301", normalized=True),
    AddedToken("a b", normalized=True),
]


def make_text(rng: random.Random, added: list[AddedToken]) -> str:
    groups = list(PIECES.values())
    if added:
        names = [token.content for token in added]
        groups += [names, names, [name[:-1] for name in names]]
    return "".join(rng.choice(rng.choice(groups)) for _ in range(rng.randint(1, 16)))


def train(byte_level: bool) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """Learns merges on uncut text, so that a wrong cut changes the ids."""
    rng = random.Random(1)
    tokenizer = Tokenizer(models.BPE())
    if byte_level:
        tokenizer.normalizer = normalizers.NFC()
        tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
        options: dict[str, Any] = {"initial_alphabet": pre.ByteLevel.alphabet()}
    else:
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
        # Without 0xF0 most emoji are unknown, not bytes.
        fallback = [f"<0x{byte:02X}>" for byte in range(256) if byte != 0xF0]
        options = {"special_tokens": ["<unk>", *fallback]}
    texts = [make_text(rng, []) for _ in range(5000)]
    if not byte_level:
        texts = ["".join(c for c in text if c < "\u3040") for text in texts]
    trainer = trainers.BpeTrainer(vocab_size=1200, show_progress=False, **options)
    tokenizer.train_from_iterator(texts, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return model["vocab"], [(left, right) for left, right in model["merges"]]


def split_bytes(pattern: str) -> pre.PreTokenizer:
    cut = pre.Split(Regex(pattern), "isolated")
    return pre.Sequence([cut, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def pipelines() -> dict[str, tuple[Any, Any, Any, list[AddedToken]]]:
    """Returns each tokenizer's model, normaliser, pre-tokenizer and added tokens."""
    by_byte, by_char = train(byte_level=True), train(byte_level=False)
    nfc, mark = normalizers.NFC(), normalizers.Replace(" ", "▁")
    return {
        "english": (
            models.BPE(*by_byte),
            nfc,
            pre.ByteLevel(add_prefix_space=False),
            ENGLISH_TOKENS,
        ),
        "multilingual": (
            models.BPE(*by_char, unk_token="<unk>", byte_fallback=True, fuse_unk=True),
            mark,
            pre.Metaspace(),
            MULTILINGUAL_TOKENS,
        ),
        "kev": (
            models.BPE(*by_byte, continuing_subword_prefix="", end_of_word_suffix=""),
            nfc,
            split_bytes(QWEN),
            KEV_TOKENS,
        ),
        "qwen-marks": (models.BPE(*by_byte), nfc, split_bytes(QWEN_MARKS), KEV_TOKENS),
        # With half the merges gone, ignore_merges changes the ids.
        "byte-options": (
            models.BPE(by_byte[0], by_byte[1][::2], ignore_merges=True),
            None,
            split_bytes(OTHER_REGEX),
            FLAGGED_TOKENS,
        ),
        "char-options": (
            models.BPE(*by_char, unk_token="<unk>"),
            normalizers.Sequence([nfc, mark]),
            pre.Metaspace(prepend_scheme="never", split=False),
            FLAGGED_TOKENS,
        ),
    }


def write_lines(path: Path, values: list[Any], ascii_only: bool = True) -> None:
    lines = (json.dumps(value, ensure_ascii=ascii_only, separators=(",", ":")) + "\n" for value in values)
    path.write_text("".join(lines), encoding="utf-8")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    rng = random.Random(2)
    recorded = []
    for name, (model, normalizer, pre_tokenizer, added) in pipelines().items():
        tokenizer = Tokenizer(model)
        tokenizer.normalizer = normalizer
        tokenizer.pre_tokenizer = pre_tokenizer
        tokenizer.add_tokens(added)
        saved = json.loads(tokenizer.to_str())
        if name == "english":  # ModernBERT's file has the older form of merges.
            saved["model"]["merges"] = [" ".join(m) for m in saved["model"]["merges"]]
        write_lines(out / f"{name}.json", [saved], ascii_only=False)

        tokenizer = Tokenizer.from_file(str(out / f"{name}.json"))
        texts = ["", "a   X", "table" * 30, *(make_text(rng, added) for _ in range(200))]
        for text in texts:
            ids = tokenizer.encode(text, add_special_tokens=False).ids
            recorded.append({"tokenizer": name, "text": text, "ids": ids})
    write_lines(out / "recorded.jsonl", recorded)
    write_lines(out / "pieces.json", [list(PIECES.values())])


if __name__ == "__main__":
    main()
