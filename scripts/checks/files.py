"""Checks `gavel label` against pyarrow and openpyxl: they write its input, and read its output.

    python scripts/checks/files.py bin/gavel [--parquet FOLDER]
    python scripts/checks/files.py --record dataset/testdata

FOLDER has more Parquet files to try, such as data/ of apache/parquet-testing. --record saves the
files that the Go tests read. The target is a mock on the loopback address, which says yes to all.
"""

import argparse
import csv
import datetime as dt
import json
import math
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl.worksheet.table import Table

ADDED = ["q_answer", "q_probability"]
Label = Callable[..., Path]


class Mock(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        body = b'{"model":"mock","answers":{"q":{"type":"noul","noul":0.75}},"usage":{"input_tokens":1}}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def expect(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got!r:.400}, want {want!r:.400}")


def typed_table() -> pa.Table:
    """Has a row of values and a row of nulls."""
    money = pa.decimal128(5, 2)
    moment = dt.datetime(2026, 3, 4, 10, 30, 0, 250000)
    columns = {
        "text": ("hi", pa.string()),
        "uuid": (uuid.UUID("00112233-4455-6677-8899-aabbccddeeff").bytes, pa.uuid()),
        "half": (np.float16(1.5), pa.float16()),
        "single": (0.1, pa.float32()),
        "double": (0.1 + 0.2, pa.float64()),
        "nan": (math.nan, pa.float64()),
        "unsigned": (2**64 - 1, pa.uint64()),
        "small": (-5, pa.int8()),
        "flag": (True, pa.bool_()),
        "wide": (Decimal("-12345678901234567890123456789012345678.90"), pa.decimal256(40, 2)),
        "prices": ([Decimal("1.50"), None], pa.list_(money)),
        "item": (
            {"price": Decimal("1.50"), "on": moment.date(), "took": [dt.timedelta(milliseconds=-1500)]},
            pa.struct([("price", money), ("on", pa.date32()), ("took", pa.list_(pa.duration("ms")))]),
        ),
        "by_name": ([("k", {"a": 1}), ("b", None)], pa.map_(pa.string(), pa.struct([("a", pa.int32())]))),
        "by_number": ([(2, [[], [1, 2]])], pa.map_(pa.int32(), pa.list_(pa.list_(pa.int64())))),
        "wait": (dt.timedelta(seconds=90), pa.duration("us")),
        "wait_s": (dt.timedelta(seconds=90), pa.duration("s")),
        "local": (moment, pa.timestamp("ns")),
        "zoned": (moment.replace(tzinfo=dt.UTC), pa.timestamp("ms", "Asia/Tokyo")),
        "clock": (moment.time(), pa.time32("ms")),
        "born": (dt.date(1815, 12, 10), pa.date32()),
        "team": ("billing", pa.dictionary(pa.int8(), pa.string())),
        "bytes": (b"\xff\x00", pa.binary()),
        "nothing": (None, pa.null()),
    }
    return pa.table({name: pa.array([value, None], kind) for name, (value, kind) in columns.items()})


# Each is a cell's value, its number format, and the value in JSON.
SHEET_CELLS: dict[str, tuple[Any, str, Any]] = {
    "text": ("hi", "General", "hi"),
    "rounded": (1234.567, "#,##0", 1234.567),
    "long": (1234567890123456, "General", 1234567890123456),
    "share": (0.12345, "0%", 0.12345),
    "money": (-5.5, '"days $"#,##0.00_);[Red]\\(0.00\\)', -5.5),
    "science": (0.000012345, "0.00E+00", 0.000012345),
    "hidden": (7, ";;;", 7),
    "date": (dt.date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
    "month": (dt.datetime(2026, 3, 4, 10, 30), "[$-409]mmm", "2026-03-04T10:30:00"),
    "moment": (dt.datetime(2026, 3, 4, 10, 30, 5), "h:mm AM/PM", "2026-03-04T10:30:05"),
    "duration": (dt.timedelta(hours=26, minutes=5), "h:mm", "26:05:00"),
    "elapsed": (dt.timedelta(seconds=90.5), "[mm]:ss", "00:01:30.5"),
    "flag": (True, "General", True),
    "error": ("#N/A", "General", "#N/A"),
    "padded": (" 007 ", "@", " 007 "),
}


def typed_workbook(mac: bool = False) -> openpyxl.Workbook:
    book = openpyxl.Workbook()
    if mac:
        book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    book.active.append(list(SHEET_CELLS))
    for column, (value, number_format, _) in enumerate(SHEET_CELLS.values(), 1):
        book.active.cell(2, column, value).number_format = number_format
    return book


def read_jsonl(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def same(a: pa.ChunkedArray, b: pa.ChunkedArray) -> bool:
    """Unlike Arrow's own comparison, it takes a NaN to equal a NaN."""
    return bool(a.type == b.type and (a.equals(b) or repr(a.to_pylist()) == repr(b.to_pylist())))


def as_json(value: Any, kind: pa.DataType) -> Any:
    """Returns pyarrow's value as JSON should have it. Dates and times become None, and are not compared."""
    if value is None or pa.types.is_temporal(kind) or isinstance(kind, pa.BaseExtensionType):
        return None
    if pa.types.is_map(kind):
        return {k if isinstance(k, str) else json.dumps(k): as_json(v, kind.item_type) for k, v in value}
    if pa.types.is_struct(kind):
        return {field.name: as_json(value[field.name], field.type) for field in kind}
    if isinstance(value, list):
        return [as_json(item, kind.value_type) for item in value]
    if isinstance(value, bytes):
        return None
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}[str(value)]
    if pa.types.is_float32(kind):
        return float(str(np.float32(value)))
    return float(value) if isinstance(value, Decimal) else value


def holds(got: Any, want: Any) -> bool:
    if isinstance(want, dict):
        return list(got) == list(want) and all(holds(got[key], want[key]) for key in want)
    if isinstance(want, list):
        return len(got) == len(want) and all(map(holds, got, want))
    return want is None or got == want or (isinstance(want, float) and float(got) == want)


def check_parquet(label: Label, path: Path) -> None:
    before = pq.read_table(path)
    text = ["--text-column", before.column_names[0]]
    after = pq.read_table(label(path, "out.parquet", *text))
    expect(after.column_names, before.column_names + ADDED)
    expect([name for name in before.column_names if not same(before[name], after[name])], [])
    rows = read_jsonl(label(path, "out.jsonl", *text))
    expect(after["q_probability"].to_pylist(), [row["q_probability"] for row in rows])
    for field in before.schema:
        try:
            values = before[field.name].to_pylist()
        except OverflowError:  # Python's dates end with the year 9999.
            continue
        for row, value in zip(rows, values, strict=True):
            if not holds(row[field.name], as_json(value, field.type)):
                expect(row[field.name], value)


def check_typed_parquet(label: Label, folder: Path, **options: Any) -> None:
    pq.write_table(typed_table(), folder / "in.parquet", row_group_size=1, **options)
    check_parquet(label, folder / "in.parquet")


def check_sheet_values(label: Label, folder: Path, mac: bool) -> None:
    typed_workbook(mac).save(folder / "in.xlsx")
    want = {name: cell[2] for name, cell in SHEET_CELLS.items()} | {"q_answer": "true", "q_probability": 0.75}
    expect(read_jsonl(label(folder / "in.xlsx", "out.jsonl")), [want])
    expect(pq.read_table(label(folder / "in.xlsx", "out.parquet")).to_pylist(), [want])
    before = list(openpyxl.load_workbook(folder / "in.xlsx").active.values)
    after = list(openpyxl.load_workbook(label(folder / "in.xlsx", "out.xlsx")).active.values)
    expect(after, [(*before[0], *ADDED), (*before[1], "true", 0.75)])


def check_conversions(label: Label, folder: Path) -> None:
    row = {"text": ' a,"b"\r\n<é> ', "n": 7, "x": 0.1 + 0.2, "flag": False, "formula": "=1+1", "none": None}
    (folder / "in.jsonl").write_text(json.dumps(row))
    row |= {"q_answer": "true", "q_probability": 0.75}
    expect(pq.read_table(label(folder / "in.jsonl", "out.parquet")).to_pylist(), [row])
    sheet = openpyxl.load_workbook(label(folder / "in.jsonl", "out.xlsx")).active
    expect(list(sheet.values), [tuple(row), tuple(row.values())])
    expect(sheet["E2"].data_type, "s")
    texts = [row["text"], "7", "0.30000000000000004", "false", "'=1+1", "", "true", "0.75"]
    for name, delimiter in [("out.csv", ","), ("out.tsv", "\t")]:
        with label(folder / "in.jsonl", name).open(newline="", encoding="utf-8") as file:
            got = list(csv.reader(file, delimiter=delimiter))
        expect([got[0], got[1][:-1], float(got[1][-1])], [list(row), texts[:-1], 0.75])


def check_long_text(label: Label, folder: Path) -> None:
    rows = [{"text": "hi", "log": "x" * (8 << 20)}, {"text": "ho", "log": "y"}]
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    written = label(folder / "in.jsonl", "out.parquet")
    expect(pq.read_table(written, columns=["text", "log"]).to_pylist(), rows)
    expect(pq.read_table(written, filters=[("text", "=", "ho"), ("q_answer", "=", "true")]).num_rows, 1)


def check_layouts(label: Label, folder: Path) -> None:
    def labelled(change: Callable[[Any], object]) -> Any:
        book = openpyxl.Workbook()
        for row in [("id", "text"), (1, "hi"), (2, "ho")]:
            book.active.append(row)
        change(book.active)
        book.save(folder / "in.xlsx")
        return openpyxl.load_workbook(label(folder / "in.xlsx", "out.xlsx")).active

    table = labelled(lambda sheet: sheet.add_table(Table(displayName="Tickets", ref="A1:B3"))).tables["Tickets"]
    expect((table.ref, table.autoFilter.ref, table.column_names), ("A1:D3", "A1:D3", ["id", "text", *ADDED]))
    columns = labelled(lambda sheet: sheet.column_dimensions.group("B", "F", hidden=True)).column_dimensions
    expect([(c.min, c.max, c.hidden) for c in columns.values()], [(2, 2, True), (3, 4, False), (5, 6, True)])
    sheet = labelled(lambda sheet: sheet.merge_cells("B2:D2"))
    expect([cell.value for cell in sheet[2]], [1, "hi", None, None, "true", 0.75])


def readable(path: Path) -> bool:
    """Leaves out the files that pyarrow itself refuses, the malformed, and one that unpacks to gigabytes."""
    if "malformed" in path.name or path.name.startswith("large_string_map"):
        return False
    try:
        pq.read_table(path, page_checksum_verification=True)
    except (pa.ArrowException, OSError):
        return False
    return True


def run(gavel: Path, more: list[Path], folder: Path) -> int:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (folder / "q.json").write_text('{"q": {"type": "noul", "instructions": "Is it spam?"}}')

    def label(source: Path, name: str, *flags: str) -> Path:
        command = [str(gavel), "label", f"http://127.0.0.1:{server.server_port}", str(source), *flags]
        command += ["--questions", str(folder / "q.json"), "--out", str(folder / name), "--force"]
        (folder / f"{name}.progress").unlink(missing_ok=True)
        done = subprocess.run([*command, "--concurrency", "2"], capture_output=True, text=True, check=False)
        expect(done.returncode and done.stderr[-300:], 0)
        return folder / name

    checks: dict[str, Callable[[], None]] = {
        "conversions": partial(check_conversions, label, folder),
        "long text": partial(check_long_text, label, folder),
        "layouts": partial(check_layouts, label, folder),
        "sheet": partial(check_sheet_values, label, folder, mac=False),
        "sheet of 1904": partial(check_sheet_values, label, folder, mac=True),
        "pages v2": partial(check_typed_parquet, label, folder, data_page_version="2.0", write_page_index=True),
        "no statistics": partial(check_typed_parquet, label, folder, write_statistics=False, store_schema=False),
    }
    for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
        checks[codec] = partial(check_typed_parquet, label, folder, compression=codec)
    for path in more:
        if readable(path):
            checks[path.name] = partial(check_parquet, label, path)
        else:
            print(f"skipped {path.name}")
    failed = 0
    for name, check in checks.items():
        try:
            check()
        except Exception as error:
            print(f"FAILED {name}: {error!r}")
            failed += 1
    print(f"{len(checks) - failed} of {len(checks)} passed")
    return int(failed > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gavel", type=Path, nargs="?", default=Path("bin/gavel"))
    parser.add_argument("--parquet", type=Path)
    parser.add_argument("--record", type=Path)
    args = parser.parse_args()
    if args.record:
        pq.write_table(typed_table(), args.record / "types.parquet")
        typed_workbook().save(args.record / "types.xlsx")
        return 0
    more = sorted(args.parquet.rglob("*.parquet")) if args.parquet else []
    with tempfile.TemporaryDirectory() as folder:
        return run(args.gavel.resolve(), more, Path(folder))


if __name__ == "__main__":
    sys.exit(main())
