"""The text that requests quote and tokenizers are trained on. data/README.md credits it."""

import json
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"


def _lines(name: str) -> list[str]:
    return (DATA / name).read_text(encoding="utf-8").splitlines()


BIRD = _lines("bird.txt")
CLINC = [(line.split("\t")[0].replace("_", " "), line.split("\t")[1]) for line in _lines("clinc.tsv")]
INTENTS = sorted({intent for intent, _ in CLINC})
CELLS: dict[str, dict[str, Any]] = json.loads((DATA / "cells.json").read_text(encoding="utf-8"))

SCRIPTS = {
    "latin": "Größe, déjà vu, mañana, Łódź, İstanbul, Việt Nam",
    "decomposed": "cafe\u0301 A\u030a \u212b q\u0323\u0307 q\u0307\u0323 \u1112\u1161\u11ab \ufb01",
    "cjk": "注文した机が届きません。请退款。환불해 주세요",
    "marks": "क्षमा करें, पैसे वापस दें। น้ำท่วมบ้าน مَرْحَبًا שָׁלוֹם",
    "cyrillic-greek": "Верните деньги, пожалуйста. Ευχαριστώ",
    "emoji": "ok 👍🏽 👩\u200d👩\u200d👧 🇳🇴 ❤\ufe0f \U0001d518 \U0010fffd \ufffd",
    "digits": "12345678 3.14159 1,284.50 ٣٤٥ ½ x² Ⅷ",
    "contractions": "I'm sure it's DON'T, we'LL, they've, o'clock, 'S and it\u2019s",
    "spaces": "  a  b   c" + " " * 30 + "d\t\te \n\n\nf\r\n g\u00a0h\u2003\u3000i\u2028j\u0085 k  ",
    "controls": "nul\x00 bell\x07 \b\f\x0b esc\x1b \x1c\x1f del\x7f \ufeff\u200b\u00ad",
}


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        return [text for key, item in value.items() for text in [key, *_strings(item)]]
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [str(value)]


def english() -> list[str]:
    """Return all the English text."""
    return BIRD + [text for _, text in CLINC] + INTENTS + _strings(CELLS)
