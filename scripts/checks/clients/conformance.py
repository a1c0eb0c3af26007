"""jevcompat's requirements, one outcome each."""

import json
from collections.abc import Iterator

from harness import Outcome, Server
from jevcompat import runner
from jevcompat.checks import Finding

# jevcompat wants a 422 for these cases. The live service answers 400, and gavel does as it does.
# Each has the type of the error's `detail`, and what was sent.
LIVE_SERVICE_400S: dict[str, tuple[type, str]] = {
    "invalid:type-boolean": (dict, "an unknown question type"),
    "invalid:choice-no-options": (str, "no options"),
    "out-of-range:choice-256": (str, "256 options"),
    "out-of-range:score-11": (str, "11 levels"),
}

# jevcompat wants x_ before every added field. Under --strict-jev this one is left out, and is no exception.
LAYAS_FIELD = "unprefixed field(s) answer_confidence"

# Clef reads a request's questions together, with their ids, and gavel gives upstream's answers.
JOINT = {"semantics.batching", "semantics.question-order"}
# Under --strict-jev it is not shown the ids, and this is no exception.
READS_IDS = "semantics.question-id"

ONLY_WITH_A_KEY = {"auth.bearer", "auth.missing", "auth.invalid"}
ONLY_WITHOUT_A_KEY = {"auth.ignored-when-off"}


def check(server: Server, model: str, strict: bool = False) -> Iterator[Outcome]:
    report = runner.run(server.url, key=server.key, model=model)
    unfinished = [report.aborted, *report.inconclusive, *(f"{case}: {error}" for case, error in report.case_errors)]
    yield Outcome("every case ran to its end", "\n".join(filter(None, unfinished)))

    for result in report.results:
        name = f"{result.level} {result.id}"
        for_laya = [finding for finding in result.findings if not strict and finding.message == LAYAS_FIELD]
        others = [finding for finding in result.findings if finding not in for_laya]
        faults = [finding for finding in others if not follows_live_service(report, finding)]
        if result.status == "skip":
            if result.id not in (ONLY_WITHOUT_A_KEY if server.key else ONLY_WITH_A_KEY):
                yield Outcome(name, f"not tested: {result.reason}")
        elif faults and model == "clef" and (result.id in JOINT or (result.id == READS_IDS and not strict)):
            yield Outcome(name, exception="Clef reads all questions together, with their ids")
        elif faults:
            yield Outcome(name, "\n".join(f"{fault.case}: {fault.message}" for fault in faults))
        elif for_laya:
            yield Outcome(name, exception="answer_confidence has no x_, since Laya's clients read it by that name")
        elif result.findings:
            cases = dict.fromkeys(LIVE_SERVICE_400S[finding.case][1] for finding in result.findings)
            yield Outcome(name, exception=f"400 and not 422, as from the live service, for {', '.join(cases)}")
        else:
            yield Outcome(name)


def follows_live_service(report: runner.Report, finding: Finding) -> bool:
    if finding.req != "errors.validation-shape" or finding.case not in LIVE_SERVICE_400S or finding.exchange is None:
        return False
    exchange = report.exchanges[finding.exchange]
    try:
        detail = json.loads(exchange.response)["detail"]
    except (ValueError, KeyError, TypeError):
        return False
    if isinstance(detail, dict) and detail.get("error_type") != "api_usage_error":
        return False
    return exchange.status == 400 and isinstance(detail, LIVE_SERVICE_400S[finding.case][0])
