"""Shows the cascade learning: each round's fallback answers train the next round's head.

The head starts with five labelled rows of each option. The fallback is a mock that knows the labels, so it stands
for a perfect teacher. Every round's traffic is new to the head.
"""

import http.client
import json
import random
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import head_tasks as tasks


@contextmanager
def knowing_server(labels: dict[str, str]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            label, options = labels[request["state"]], request["questions"]["label"]["criteria"]
            answer = {"type": "choice", "choice": label, "probabilities": {o: float(o == label) for o in options}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"answers": {"label": answer}}).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def play(address: str, head: tasks.Head, traffic: list[tasks.Row]) -> tuple[int, int]:
    """Return how many requests went to the fallback, and how many got the right answer."""
    connection, sent, right = http.client.HTTPConnection(address), 0, 0
    for text, label in traffic:
        body = json.dumps({"state": text, "questions": head.questions})
        connection.request("POST", "/v1/systemone", body, {"Content-Type": "application/json"})
        answer = json.load(connection.getresponse())["answers"]["label"]
        sent += "x_answered_by" in answer
        right += answer["choice"] == label
    return sent, right


def main() -> None:
    flags = tasks.parser(__doc__)
    flags.add_argument("--task", default="similar", choices=["dev", "similar", "clinc"])
    flags.add_argument("--rounds", type=int, default=6)
    args = flags.parse_args()
    rows = tasks.read(args.data, args.task)
    first, _ = tasks.split(rows, 5, 0)
    traffic = [row for row in random.Random(1).sample(rows, len(rows)) if row not in first]
    print("| round | requests | fallback's answers learnt | sent to the fallback | accuracy |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, knowing_server(dict(rows)) as teacher:
        head, log, learnt = tasks.Head(args.gavel, Path(folder), first), Path(folder) / "decisions.jsonl", 0
        for number in range(args.rounds):
            head.train(*([log] if number else []))
            requests = traffic[number :: args.rounds]
            # A head with no threshold yet sends everything on.
            with head.serve("--fallback", teacher, "--fallback-below", "1", "--decision-log", log) as address:
                sent, right = play(address, head, requests)
            n = len(requests)
            print(f"| {number + 1} | {n} | {learnt} | {sent / n:.1%} | {right / n:.1%} |", flush=True)
            learnt += sent


if __name__ == "__main__":
    main()
