"""The measurements. Each section leaves NAME.json in the results' folder, and most a result file of gavel beside it."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import exports
import servers
from servers import Recipe, Server

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracles"))

import corpus

Facts = dict[str, Any]

FORMAT = 2
PEERS = ["laya-serve", "laya-serve-bf16", *exports.RUNTIMES]
KEV_PEERS = ["transformers-fp32", "transformers-bf16"]
LONG_ROWS = [1024, 8192]


def report(binary: Path, path: Path) -> Facts:
    done = subprocess.run([binary, "report", path, "--format=json"], env=servers.environment(), stdout=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(f"{path} cannot be read; delete it and measure again")
    parsed: Facts = json.loads(done.stdout)
    return parsed


@dataclass(frozen=True)
class Run:
    binary: Path
    laya: Path | None
    kev: Path | None
    kev_9b: Path | None
    d3: Path | None
    mapika: Path | None
    out: Path
    peers: list[str]
    baseline: Path | None
    # Servers that are already running, as NAME=URL, by the model that they serve.
    running: dict[str, list[str]]

    def need(self, name: str) -> Path:
        folder: Path | None = getattr(self, name)
        assert folder, "compare.py runs only the sections whose folder it was given"
        return folder

    def gavel(self, name: str = "gavel", *flags: str, model: str = "laya") -> Recipe:
        return servers.gavel(name, self.binary, self.need(model), *flags)

    def with_baseline(self, model: str = "laya", caches: Path | None = None) -> list[Recipe]:
        """Return gavel and, if there is one, the earlier build, each with a cache of its own."""
        builds = {"gavel": self.binary} | ({"baseline": self.baseline} if self.baseline else {})
        return [
            servers.gavel(name, binary, self.need(model), f"--cache-dir={caches or self.out}/cache-{name}")
            for name, binary in builds.items()
        ]

    def laya_peers(self, names: list[str]) -> list[Recipe]:
        wanted = [name for name in names if name in self.peers]
        self.export(wanted)
        return [servers.laya_peer(name, self.need("laya")) for name in wanted]

    def export(self, names: list[str]) -> None:
        for name in names:
            if name in exports.RUNTIMES and not exports.model_file(self.need("laya"), exports.RUNTIMES[name]).exists():
                self.call(sys.executable, servers.HERE / "laya_export.py", self.need("laya"), "--runtime", name)

    def call(self, *command: object) -> None:
        parts = [str(part) for part in command]
        if subprocess.run(parts, env=servers.environment(), stdout=sys.stderr).returncode:
            raise SystemExit(f"{' '.join(parts[:2])} failed; its reason is above")

    def bench(self, name: str, targets: list[str], limit: int, *flags: object) -> None:
        """Measure afresh, and replace the section's last result only with a whole and clean one."""
        draft = self.out / f"{name}.partial"
        draft.unlink(missing_ok=True)
        self.call(self.binary, "bench", *targets, "--limit", limit, "--timeout", "10m", "--out", draft, *flags)
        for workload in report(self.binary, draft)["workloads"]:
            for result in workload["results"]:
                if result["valid"] < result["planned"]:
                    raise SystemExit(f"{result['target']} failed requests; see {draft} and {self.out / 'logs'}")
        draft.replace(self.out / f"{name}.jsonl")

    def side_by_side(self, name: str, cell: str, recipes: list[Recipe], limit: int, model: str = "laya") -> Facts:
        with servers.running(recipes, self.out / "logs") as (started, idle):
            targets = [server.target() for server in started] + self.running.get(model, [])
            self.bench(name, targets, limit, "--workload", cell)
        return {"idle": idle}


def examples(folder: str, states: list[Any], request: Facts) -> list[object]:
    """Write a workload of one choice, and return its flags. bench needs labels, but only times are read."""
    label = next(iter(next(iter(request["questions"].values()))["criteria"]))
    rows, question = Path(folder) / "own.jsonl", Path(folder) / "question.json"
    rows.write_text("".join(json.dumps({"state": state, "label": label}) + "\n" for state in states))
    question.write_text(json.dumps(request))
    return [rows, "--question", question]


def route(run: Run, limit: int) -> Facts:
    ours = [*run.with_baseline(), run.gavel("gavel-fp32", "--precision=fp32")]
    return run.side_by_side("route", "route", ours + run.laya_peers(PEERS), limit)


def short(run: Run, limit: int) -> Facts:
    return run.side_by_side("short", "short", [*run.with_baseline(), *run.laya_peers(PEERS)], limit)


def multi(run: Run, limit: int) -> Facts:
    return run.side_by_side("multi", "multi", [*run.with_baseline(), *run.laya_peers(["laya-serve"])], limit)


def xla(run: Run, limit: int) -> Facts:
    ours = run.gavel("gavel-xla-fp32", "--device=xla", "--precision=fp32")
    return run.side_by_side("xla", "route", [ours, *run.laya_peers(["laya-serve"])], limit)


def kev(run: Run, limit: int) -> Facts:
    peers = [
        servers.kev_peer(dtype, run.need("kev")) for dtype in ("fp32", "bf16") if f"transformers-{dtype}" in run.peers
    ]
    return run.side_by_side("kev", "route", [*run.with_baseline("kev"), *peers], limit, "kev")


def against_oracle(model: str, run: Run, limit: int) -> Facts:
    return run.side_by_side(
        model, "route", [run.gavel(model=model), servers.oracle_peer(run.need(model))], limit, model
    )


def five_questions(model: str, run: Run, limit: int) -> Facts:
    cell = json.loads((servers.CELLS / "multi.json").read_text(encoding="utf-8"))
    states = [cell["state"] | {"subject": corpus.prose(1, start)} for start in range(limit)]
    first = {"questions": dict(list(cell["questions"].items())[:1])}
    with tempfile.TemporaryDirectory() as folder, servers.running([run.gavel(model=model)], run.out / "logs") as up:
        workloads = ["--workload", "multi", "--workload", *examples(folder, states, first)]
        run.bench(f"{model}-multi", [up[0][0].target()], limit, *workloads)
    return {}


def long(run: Run, limit: int) -> Facts:
    """Cut the same states at two lengths."""
    states = [corpus.prose(800, start) for start in range(limit)]
    request = {"overflow": "truncate", "questions": corpus.CELLS["short"]["questions"]}
    recipe = run.gavel()
    with tempfile.TemporaryDirectory() as folder, servers.running([recipe], run.out / "logs") as up:
        targets = [up[0][0].target(f"{tokens} tokens") + f',extra={{"max_len":{tokens}}}' for tokens in LONG_ROWS]
        run.bench("long", targets, limit, "--workload", *examples(folder, states, request))
    return {}


def memory(run: Run, limit: int) -> Facts:
    """Measure starts after the first, which fills gavel's cache."""
    facts: Facts = {}
    for name, flags in [("default", []), ("int8", ["--precision=int8"])]:
        recipe = run.gavel(name, *flags)
        first_answer(recipe, run.out)
        with servers.running([recipe], run.out / "logs") as ([server], _):
            run.bench(f"memory-{name}", [server.target()], limit, "--workload", "mixed,cells")
            facts[name] = server.resident()
    return facts


def start(run: Run, limit: int) -> Facts:
    """Time each build's first start, with an empty cache, and then its later ones."""
    with tempfile.TemporaryDirectory(dir=run.out) as caches:
        recipes = run.with_baseline(caches=Path(caches))
        rounds = [[first_answer(recipe, run.out) for recipe in recipes] for _ in range(1 + limit)]
    return {
        recipe.name: {"first": seconds[0], "later": statistics.median(seconds[1:])}
        for recipe, seconds in zip(recipes, zip(*rounds, strict=True), strict=True)
    }


def first_answer(recipe: Recipe, out: Path) -> float:
    with Server(recipe, out / "logs") as server:
        server.wait_until_ready()
        server.answer()
        return time.perf_counter() - server.began


def kev_9b(run: Run, limit: int) -> Facts:
    with servers.running([run.gavel("gavel", "--precision=int8", model="kev_9b")], run.out / "logs") as ([server], _):
        run.bench("kev-9b", [server.target()], limit, "--workload", "route")
        return {"peak": server.peak_resident()}


def drift(run: Run, limit: int) -> Facts:
    """Extend the file for this many questions, with one server running at a time."""
    path = run.out / f"drift-{limit}.jsonl"
    command = [run.binary, "drift", run.need("laya"), "--limit", limit, "--out", path]
    run.call(*command, "--precisions=auto", *run.running["laya"])
    recorded = report(run.binary, path)
    whole = {r["target"] for r in recorded["workloads"][0]["results"] if r["attempts"] == r["planned"]}
    ports = {t["name"]: urlsplit(t["source"]).port or 0 for t in recorded["runs"][0]["header"]["targets"]}
    for recipe in run.laya_peers([name for name in PEERS if name not in whole]):
        with Server(recipe, run.out / "logs", ports.get(recipe.name, 0)) as server:
            server.wait_until_ready()
            run.call(*command, "--precisions=fp32", server.target())
    return {}


def kev_drift(run: Run, limit: int) -> Facts:
    flags = ["--limit", limit, "--out", run.out / f"kev-drift-{limit}.jsonl", "--precisions=auto"]
    run.call(run.binary, "drift", run.need("kev"), *flags, *run.running["kev"])
    return {}


@dataclass(frozen=True)
class Section:
    measure: Callable[[Run, int], Facts]
    limit: int
    model: str = "laya"


SECTIONS = {
    "start": Section(start, 3),
    "route": Section(route, 16),
    "short": Section(short, 40),
    "multi": Section(multi, 5),
    "xla": Section(xla, 5),
    "long": Section(long, 2),
    "memory": Section(memory, 4),
    "drift": Section(drift, 100),
    "kev": Section(kev, 6, "kev"),
    "kev-drift": Section(kev_drift, 100, "kev"),
    "kev-multi": Section(partial(five_questions, "kev"), 8, "kev"),
    "kev-9b": Section(kev_9b, 2, "kev_9b"),
    "d3": Section(partial(against_oracle, "d3"), 6, "d3"),
    "d3-multi": Section(partial(five_questions, "d3"), 4, "d3"),
    "mapika": Section(partial(against_oracle, "mapika"), 6, "mapika"),
    "mapika-multi": Section(partial(five_questions, "mapika"), 4, "mapika"),
}
