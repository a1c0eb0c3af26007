"""Record what a release's bench, drift and workload store, for the TestCompat tests under bench.

Usage: record_bench.py GAVEL_OF_THE_RELEASE
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
OUT = ROOT / "bench/testdata/release"
# A vote is stored under a hash of its juror's URL, so the port is fixed.
PORT = 18765
URL = f"http://127.0.0.1:{PORT}"
CHAT = f"{URL}/v1/chat/completions,model=m"


def reply_to(path: str, request: dict[str, Any]) -> dict[str, Any]:
    """Answer as a decision model, an agent or a juror."""
    if path.endswith("/systemone"):
        answers = {
            name: {"choice": next(iter(question["criteria"]))} for name, question in request["questions"].items()
        }
        return {"model": "mock", "answers": answers, "usage": {"input_tokens": 10}}
    last = request["messages"][-1]
    message: dict[str, Any] = {"content": "misleading" if len(last["content"]) % 2 else "clear"}
    if last["role"] == "tool":
        message = {"content": json.dumps({"selected_database": "db_01", "sql": "SELECT n FROM t"})}
    elif "tools" in request:
        call = {"name": "list_tables", "arguments": json.dumps({"database": "db_02"})}
        message = {"content": "", "tool_calls": [{"id": "1", "type": "function", "function": call}]}
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "cost": 0.002}
    return {"model": "mock", "choices": [{"message": message}], "usage": usage}


class Mock(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply_to(self.path, request)).encode())


def write_inputs(scratch: Path) -> None:
    shutil.copytree(ROOT / "model/laya/tiny/laya-english", scratch / "laya-english")
    (scratch / "town").mkdir()
    for name in ("bakery", "harbour"):
        with closing(sqlite3.connect(scratch / f"town/{name}.db")) as database:
            database.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    (scratch / "town/questions.csv").write_text(
        "question,db_id,sql,tags\nHow many buns?,bakery,SELECT n FROM t,hard\nHow many boats?,harbour,SELECT 2,\n"
    )
    for name in ("rows.csv", "question.json"):
        shutil.copy(OUT / name, scratch)


def main() -> None:
    release = Path(sys.argv[1]).resolve()
    threading.Thread(target=HTTPServer(("127.0.0.1", PORT), Mock).serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_inputs(scratch)

        def gavel(*arguments: str) -> str:
            return subprocess.run([release, *arguments], cwd=scratch, check=True, text=True, capture_output=True).stdout

        def keep(name: str, text: str) -> None:
            (OUT / name).write_text(text.replace(str(scratch), "/scratch"))

        rows = ("--questions=question.json", "--workload=rows.csv")
        guarded = ("--device=cpu", "--precisions=int8", "--guard=on", "--cache-dir=off")
        for name, arguments in {
            "agent": ("bench", CHAT, "--workload=bird-agent", "--databases=town", f"--router={URL}"),
            "guard": ("drift", "laya-english", *guarded, *rows),
            "ids": ("bench", URL, *rows, "--limit=4"),
        }.items():
            gavel(*arguments, f"--out={name}.jsonl")
            keep(f"{name}.jsonl", (scratch / f"{name}.jsonl").read_text())
            report = json.loads(gavel("report", f"{name}.jsonl", "--format=json"))
            keep(f"{name}.report.json", json.dumps(report["workloads"][0]["results"]) + "\n")

        embeddings = f"--embeddings={shutil.copytree(ROOT / 'model/bert/testdata/tiny', scratch / 'bert')}"
        few = ("--neighbours=2", "--elsewhere=1", "--others=1")
        gavel("workload", "rows.csv", rows[0], "--out=hard", embeddings, *few, f"--jury={CHAT}")
        for name in ("summary.json", "votes.txt"):
            keep(name, (scratch / "hard" / name).read_text())


if __name__ == "__main__":
    main()
