"""Measure gavel beside its peers, and print its speed and memory targets as Markdown. Use a quiet machine."""

import argparse
import hashlib
import json
import re
import signal
import sys
import time
from pathlib import Path

import exports
import table
from sections import FORMAT, KEV_PEERS, PEERS, SECTIONS, Run


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


def server(text: str) -> str:
    if not re.match(r"[^=/]+=https?://", text):
        raise argparse.ArgumentTypeError(f"{text} is not NAME=URL, as in llama.cpp=http://127.0.0.1:8080")
    return text


def names(text: str, known: list[str], parser: argparse.ArgumentParser) -> list[str]:
    chosen = [name.strip() for name in text.split(",")]
    if unknown := [name for name in chosen if name not in known]:
        parser.error(f"there is no {unknown[0]!r}; choose from {', '.join(known)}")
    return chosen


def new_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    counts = ", ".join(f"{name} ({section.limit})" for name, section in SECTIONS.items())
    parser.add_argument("--gavel", type=Path, required=True, help="the binary")
    parser.add_argument("--baseline", type=Path, help="an earlier binary, to time beside it")
    parser.add_argument("--laya", type=folder, help="a Laya checkpoint, such as the stand-in")
    parser.add_argument("--kev", type=folder, help="a checkpoint of Kev 0.8B's shape")
    parser.add_argument("--kev-9b", type=folder, help="a checkpoint of Kev 9B's shape")
    parser.add_argument("--d3", type=folder, help="a checkpoint of d3-edge's shape")
    parser.add_argument("--mapika", type=folder, help="a checkpoint of the shape of Mapika's decider-0.8b")
    parser.add_argument("--out", type=Path, default=exports.work_folder() / "comparison", help="the results' folder")
    parser.add_argument("--only", metavar="SECTIONS", help=f"some of these, or none to print the table: {counts}")
    parser.add_argument("--limit", type=int, help="requests to each server, in place of those counts")
    parser.add_argument("--peers", default=",".join(PEERS + KEV_PEERS), help="to start, or none (default: %(default)s)")
    for flag, model in [("--server", "Laya"), ("--kev-server", "Kev")]:
        about = f"a running server on the same {model} weights, such as llama.cpp or Ollama; may be repeated"
        parser.add_argument(flag, type=server, action="append", default=[], metavar="NAME=URL", help=about)
    return parser


def main() -> None:
    parser = new_parser()
    args = parser.parse_args()
    if not args.gavel.is_file():
        parser.error(f"{args.gavel} is not a file; build gavel first")
    if args.limit is not None and args.limit < 1:
        parser.error("--limit must be above 0")
    possible = [name for name, section in SECTIONS.items() if getattr(args, section.model)]
    chosen = [] if args.only == "none" else names(args.only, list(SECTIONS), parser) if args.only else possible
    if lacking := [name for name in chosen if name not in possible]:
        parser.error(f"{lacking[0]} needs --{SECTIONS[lacking[0]].model.replace('_', '-')}")
    peers = [] if args.peers == "none" else names(args.peers, PEERS + KEV_PEERS, parser)
    running = {"laya": args.server, "kev": args.kev_server}
    folders = (args.laya, args.kev, args.kev_9b, args.d3, args.mapika)
    run = Run(args.gavel.resolve(), *folders, args.out, peers, args.baseline, running)

    # Unwind on a request to end too, so that no server is left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run.out.mkdir(parents=True, exist_ok=True)
    build = hashlib.sha256(run.binary.read_bytes()).hexdigest()[:12]
    for name in chosen:
        section, began = SECTIONS[name], time.monotonic()
        print(f"== {name}", file=sys.stderr)
        facts = section.measure(run, args.limit or section.limit)
        facts |= {"format": FORMAT, "binary": build, "checkpoint": str(run.need(section.model))}
        (run.out / f"{name}.json").write_text(json.dumps(facts, indent=1) + "\n")
        print(f"== {name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    print(table.assemble(run.binary, run.out))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("interrupted; the sections that ended are kept")
