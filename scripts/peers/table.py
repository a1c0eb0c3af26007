"""Assembles the Markdown from whichever sections a results' folder holds."""

import json
import statistics
from collections.abc import Callable, Iterable
from pathlib import Path

from sections import FORMAT, LONG_ROWS, SECTIONS, Facts, report

GB = 1e9
OURS = ("gavel", "gavel-fp32", "baseline")
NOT_MEASURED = "not measured"
# A measured value, and what it was made from.
Value = tuple[float, str]


class Missing(Exception):
    """A section or a server that the folder has no result of."""


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def server_ms(result: Facts) -> float:
    return float(result["server_ms"]["mean"])


def within_limits(drift: Facts) -> bool:
    return all(drift[part]["within_limits"] for part in ("as_answered", "at_temperature_0.5"))


class Results:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.folder = folder
        self.reports = {path.stem: report(binary, path) for path in sorted(folder.glob("*.jsonl"))}
        # Of each target's drift runs, the one with the most questions.
        self.drifts: dict[tuple[str, str], Facts] = {}
        for name, parsed in self.reports.items():
            for result in parsed["workloads"][0]["results"] if "drift" in name else []:
                key = ("kev" if name.startswith("kev") else "laya", result["target"])
                best = self.drifts.get(key)
                if "drift" in result and (not best or result["valid"] > best["valid"]):
                    self.drifts[key] = result

    def facts(self, section: str) -> Facts:
        path = self.folder / f"{section}.json"
        if not path.exists():
            raise Missing
        facts: Facts = json.loads(path.read_text())
        if facts.get("format") != FORMAT:
            raise SystemExit(f"{path} is in another format; measure that section again")
        return facts

    def timed(self, section: str, workload: int = 0) -> dict[str, Facts]:
        workloads = self.reports[section]["workloads"] if section in self.reports else []
        return {result["target"]: result for result in workloads[workload]["results"]} if workloads else {}

    def result(self, section: str, target: str, workload: int = 0) -> Facts:
        if target not in self.timed(section, workload):
            raise Missing
        return self.timed(section, workload)[target]

    def server(self, section: str, target: str) -> dict[str, str]:
        targets = self.reports[section]["runs"][0]["header"]["targets"]
        return dict(next(entry.get("server", {}) for entry in targets if entry["name"] == target))

    def speed(self, section: str, peer: str, ours: str = "gavel") -> Value:
        """Compare what a client waits for, which every server's clock leaves a different part out of."""
        theirs, our = (self.result(section, name)["client_ms"]["mean"] for name in (peer, ours))
        return theirs / our, f"{our:,.0f} against {theirs:,.0f} ms, {self.result(section, ours)['valid']} states"

    def against_faithful(self, section: str) -> Value:
        """Without a verdict, a peer counts as faithful if its sample is within the limits."""
        timed = self.timed(section)
        peers = sorted(timed.keys() - OURS, key=lambda name: timed[name]["client_ms"]["mean"])
        judged = []
        for peer in peers:
            if ("laya", peer) not in self.drifts:
                raise Missing
            judged.append(self.drifts["laya", peer]["drift"])
            if within_limits(judged[-1]):
                ratio, detail = self.speed(section, peer)
                unsettled = [j["as_answered"]["questions"] for j in judged if j["verdict"] == "no verdict"]
                caveat = f"; provisional, from drift on {min(unsettled):,} questions" if unsettled else ""
                return ratio, f"{peer}: {detail}{caveat}"
        raise Missing

    def growth(self, small: Facts, large: Facts) -> Value:
        times = f"{server_ms(large):,.0f} against {server_ms(small):,.0f} ms"
        tokens = f"{large['mean_input_tokens']:,.0f} and {small['mean_input_tokens']:,.0f} tokens"
        return server_ms(large) / server_ms(small), f"{times}, {tokens}"

    def overhead(self) -> Value:
        self.result("short", "gavel")
        lines = map(json.loads, (self.folder / "short.jsonl").read_text().splitlines())
        ours = [line for line in lines if line.get("target") == "gavel" and not line.get("warmup")]
        gaps = [attempt["client_ms"] - attempt["inference_ms"] for attempt in ours]
        return statistics.mean(gaps), f"`short`; median {statistics.median(gaps):.2f} ms"

    def start(self, which: str) -> Value:
        facts = self.facts("start")
        if "baseline" not in facts:
            raise Missing
        ours, theirs = facts["gavel"][which], facts["baseline"][which]
        return theirs / ours, f"{ours:.2f} against {theirs:.2f} s"

    def targets(self) -> str:
        speed, result = self.speed, self.result

        def row(what: str, measure: Callable[[], Value], bound: str, target: float, unit: str) -> list[str]:
            wanted = f"{bound} {target:g}{unit}" if bound else ""
            try:
                value, detail = measure()
            except Missing:
                return [what, NOT_MEASURED, wanted, "", ""]
            if not bound:
                return [what, f"{value:.2f}{unit}", "", "", detail]
            met = {"at least": value >= target, "at most": value <= target, "under": value < target}[bound]
            return [what, f"{value:.2f}{unit}", wanted, "met" if met else "**missed**", detail]

        def faster(what: str, target: float, section: str, peer: str, ours: str = "gavel") -> list[str]:
            return row(what, lambda: speed(section, peer, ours), "at least", target, "×")

        def gigabytes(what: str, target: float, section: str, key: str) -> list[str]:
            return row(what, lambda: (self.facts(section)[key] / GB, ""), "at most", target, " GB")

        def long() -> Value:
            return self.growth(*(result("long", f"{tokens} tokens") for tokens in LONG_ROWS))

        def questions(model: str) -> Value:
            return self.growth(result(f"{model}-multi", "gavel", 1), result(f"{model}-multi", "gavel", 0))

        faithful = "against the fastest faithful peer"
        rows = [
            row("Laya's first start against the baseline", lambda: self.start("first"), "at least", 3, "×"),
            row("a later start against it", lambda: self.start("later"), "at least", 3, "×"),
            faster("Laya `route` against it (1.4× with VNNI)", 1.15, "route", "baseline"),
            faster("Laya `short` against it (1.4× with VNNI)", 1.15, "short", "baseline"),
            faster("Kev `route` against it (1.4× with VNNI)", 1.2, "kev", "baseline"),
            faster("Laya `route` against `laya-serve`'s default", 8, "route", "laya-serve"),
            faster("Laya `multi` against it", 6, "multi", "laya-serve"),
            faster("Laya `short` against it", 5, "short", "laya-serve"),
            row(f"`route` {faithful}", lambda: self.against_faithful("route"), "at least", 2, "×"),
            row(f"`short` {faithful}", lambda: self.against_faithful("short"), "at least", 2, "×"),
            row(f"`multi` {faithful}", lambda: self.against_faithful("multi"), "at least", 2, "×"),
            faster("fp32 against ONNX Runtime's fp32, `route`", 1.2, "route", "onnxruntime-fp32", "gavel-fp32"),
            faster("fp32 against `laya-serve`, `route`", 2, "route", "laya-serve", "gavel-fp32"),
            faster("XLA fp32 against `laya-serve`, `route`", 1.0, "xla", "laya-serve", "gavel-xla-fp32"),
            faster("Kev `route` against transformers fp32", 5, "kev", "transformers-fp32"),
            faster("Kev `route` against transformers bf16", 2, "kev", "transformers-bf16"),
            row("Kev `multi` against its first question alone", lambda: questions("kev"), "at most", 1.8, "×"),
            faster("d3 `route` against transformers fp32 (3× with VNNI)", 1.8, "d3", "transformers-fp32"),
            faster("Mapika `route` against it (3× with VNNI)", 1.8, "mapika", "transformers-fp32"),
            row("d3 `multi` against its first question alone", lambda: questions("d3"), "", 0, "×"),
            row("Mapika `multi` against it", lambda: questions("mapika"), "", 0, "×"),
            row("an 8,192-token Laya row against a 1,024-token one", long, "at most", 18, "×"),
            row("client minus inference time", self.overhead, "under", 1, " ms"),
            gigabytes("Laya's resident memory by default", 0.6, "memory", "default"),
            gigabytes("Laya's resident memory in int8", 0.65, "memory", "int8"),
            gigabytes("Kev 9B in int8, peak while loading and answering", 11, "kev-9b", "peak"),
        ]
        return markdown(["", "measured", "target", "result", "from"], rows)

    def peers(self, model: str, cells: list[str]) -> str:
        rows = []
        names = [name for cell in cells for name in self.timed(cell)]
        names += ["gavel" if name == "auto" else name for of, name in self.drifts if of == model]
        for name in dict.fromkeys(names):
            timed = [self.timed(cell).get(name) for cell in cells]
            row = [name, *(f"{result['client_ms']['mean']:,.0f}" if result else "" for result in timed)]
            if name == "gavel-fp32":
                row += ["", "", "", "", "", "the reference"]
            elif result := self.drifts.get((model, "auto" if name == "gavel" else name)):
                d = result["drift"]["as_answered"]
                verdict = result["drift"]["verdict"]
                sample = "within the limits" if within_limits(result["drift"]) else "beyond the limits"
                row += [f"{d['questions']:,}", f"{d['clear_changed']} of {d['clear']:,}"]
                row += [f"{d[move]:.4f}" for move in ("mean_move", "p99_move", "largest_move")]
                row += [f"no verdict; {sample}" if verdict == "no verdict" else verdict]
            else:
                row += ["", "", "", "", "", NOT_MEASURED]
            rows.append(row)
        drift = ["drift questions", "changed, ties left out", "mean move", "p99", "largest", "verdict"]
        return markdown([f"{model.title()} server", *(f"`{cell}` ms" for cell in cells), *drift], rows)

    def method(self) -> str:
        headers = [parsed["runs"][0]["header"] for parsed in self.reports.values()]
        machines = {f"{h['hardware']['cpu']}, {h['hardware']['cores']} cores, gavel {h['gavel']}" for h in headers}
        measured = [self.facts(name) for name in SECTIONS if (self.folder / f"{name}.json").exists()]
        lines = [f"Measured on {'; '.join(sorted(machines))}."] if machines else []
        if measured:
            lines.append(f"Checkpoints: {', '.join(sorted({Path(f['checkpoint']).name for f in measured}))}.")
        if idle := [use for facts in measured for use in facts.get("idle", {}).values()]:
            lines.append(f"An idle server took at most {max(idle):.0%} of a core.")
        if len(builds := {facts["binary"] for facts in measured}) > 1:
            lines.append(f"**The sections come from {len(builds)} different builds of gavel.**")
        return " ".join(lines)


def assemble(binary: Path, folder: Path) -> str:
    results = Results(binary, folder)
    peers = [results.peers("laya", ["short", "route", "multi"]), results.peers("kev", ["kev"])]
    return "\n\n".join([results.targets(), *peers, results.method()]).strip()
