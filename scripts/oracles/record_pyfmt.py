"""Record how Python prints JSON, for the tests of model/internal/pyfmt and model.

Run it with any Python 3: python3 scripts/oracles/record_pyfmt.py
Each file is an array of pairs: the JSON read, and the text printed.
"""

import json
import math
import random
import struct
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

NUMBERS = [
    *["0", "-0", "7", "-12", "9007199254740993", "1" + "0" * 400],
    *["0.0", "-0.0", "-0e0", "0e999", "1.50", "1e2", "1E+2", "1.0E-2", "0.1"],
    *["0.0001", "0.00009999999999999999", "1e-5", "1e15", "1e16", "1e22", "1e23"],
    *["9999999999999998.0", "9999999999999999.0", "9007199254740993.0"],
    *["5e-324", "2e-324", "-1e-999", "2.2250738585072014e-308"],
    *["1.7976931348623157e308", "0.30000000000000004", "3." + "14159" * 40],
]

DOCUMENTS = [
    *["null", "true", "false", '""', "[]", "{}", "[[],{},[{}]]"],
    ' {\r\n\t"b" : 1 , "a" : [ 1.50 , -0 , 1e2 , null ] } ',
    '{"a":1,"b":2,"a":{"c":3,"c":4},"\\u0062":5}',
    json.dumps("".join(map(chr, range(0xA1)))),
    '"<\\/a> & \\u2028\\u2029\\ufeff\\ufffd \\ud83d\\ude00 e\\u0301 \\u4e2d"',
]


def random_number(rng: random.Random) -> str:
    kind = rng.randrange(3)
    if kind == 0:
        (value,) = struct.unpack("d", rng.randbytes(8))
        return f"{value:.17e}" if math.isfinite(value) else "0"
    if kind == 1:
        return f"{rng.uniform(-10, 10):.{rng.randrange(18)}f}e{rng.randint(-7, 18)}"
    return f"{rng.uniform(-1000, 1000):.{rng.randrange(6)}f}"


def random_string(rng: random.Random) -> str:
    text = "".join(rng.choices('ab "\\/\n\x01\x7f<\xe9\u4e2d\U0001f600', k=rng.randrange(4)))
    return json.dumps(text, ensure_ascii=rng.random() < 0.5)


def random_document(rng: random.Random, depth: int) -> str:
    kind = rng.randrange(5 if depth else 3)
    if kind == 0:
        return rng.choice(["null", "true", "false"])
    if kind == 1:
        return random_number(rng)
    if kind == 2:
        return random_string(rng)
    items = [random_document(rng, depth - 1) for _ in range(rng.randrange(6))]
    if kind == 3:
        return "[" + ",".join(items) + "]"
    return "{" + ",".join(f"{random_string(rng)}:{item}" for item in items) + "}"


def record(path: str, sources: list[str]) -> None:
    pairs = [[s, json.dumps(json.loads(s), ensure_ascii=False)] for s in sources]
    (ROOT / path).write_text("[\n" + ",\n".join(map(json.dumps, pairs)) + "\n]\n")


def main() -> None:
    rng = random.Random(1)
    numbers = NUMBERS + [random_number(rng) for _ in range(600)]
    record("model/internal/pyfmt/testdata/numbers.json", numbers)
    documents = DOCUMENTS + [random_document(rng, 3) for _ in range(150)]
    record("model/testdata/python_json.json", documents)


if __name__ == "__main__":
    main()
