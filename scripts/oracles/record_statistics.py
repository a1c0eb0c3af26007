"""Record SciPy's and NumPy's values for the benchmark's statistics.

Usage: python scripts/oracles/record_statistics.py > internal/stats/testdata/scipy.json
"""

import json

import numpy as np
import scipy
from scipy import special, stats

Case = dict[str, object]


def wilson(right: int, total: int) -> Case:
    interval = stats.binomtest(right, total).proportion_ci(0.95, method="wilson")
    return {"right": right, "total": total, "low": interval.low, "high": interval.high}


def sign_test(wins: int, losses: int) -> Case:
    return {"wins": wins, "losses": losses, "p": stats.binomtest(wins, wins + losses).pvalue}


def paired_t(rng: np.random.Generator, count: int, shift: float) -> Case:
    first = rng.lognormal(5, 0.6, count)
    second = first + rng.normal(shift, 10, count)
    return {"differences": (first - second).tolist(), "p": stats.ttest_rel(first, second).pvalue}


def spread(values: list[float]) -> Case:
    median, p95, p99 = np.percentile(values, [50, 95, 99])
    return {"values": values, "mean": np.mean(values), "median": median, "p95": p95, "p99": p99}


def calibration(rng: np.random.Generator, count: int, options: int) -> Case:
    probabilities = rng.dirichlet(np.full(options, 0.25), count).round(4)
    top = probabilities.argmax(axis=1)
    truth = np.where(rng.random(count) < 0.7, top, rng.integers(options, size=count))
    confidence, right = probabilities.max(axis=1), (top == truth).astype(float)
    edges = np.arange(11) / 10
    gaps = stats.binned_statistic(confidence, right - confidence, "sum", edges).statistic
    return {
        "probabilities": probabilities.tolist(),
        "chosen": top.tolist(),
        "truth": truth.tolist(),
        "ece": np.abs(gaps).sum() / count,
        "brier": ((probabilities - np.eye(options)[truth]) ** 2).sum(axis=1).mean(),
    }


def drift(rng: np.random.Generator, options: int, noise: float, temperature: float) -> Case:
    """Work from the logits, which the Go code never sees."""
    logits = rng.normal(0, 1.5, (60, options))
    logits[:6, :2] = logits[:6].max(axis=1, keepdims=True) + rng.normal(0, 0.02, (6, 2))
    error = rng.normal(0, noise, logits.shape) + rng.normal(0, 3, (len(logits), 1))
    reference, candidate = (special.softmax(x / temperature, axis=1) for x in (logits, logits + error))
    moves = np.abs(candidate - reference).max(axis=1)
    second, best = np.sort(reference, axis=1)[:, -2:].T
    changed, clear = reference.argmax(axis=1) != candidate.argmax(axis=1), best - second > 0.02
    return {
        "temperature": temperature,
        "reference": special.softmax(logits, axis=1).tolist(),
        "candidate": special.softmax(logits + error, axis=1).tolist(),
        "questions": len(logits),
        "unsure": int((best < 0.9).sum()),
        "changed": int(changed.sum()),
        "clear": int(clear.sum()),
        "clear_changed": int((clear & changed).sum()),
        "mean_move": moves.mean(),
        "p99_move": np.percentile(moves, 99),
        "largest_move": moves.max(),
        "logit_rms": np.sqrt(error.var(axis=1).mean()) / temperature,
    }


def main() -> None:
    rng = np.random.default_rng(6)
    proportions = [(211, 243), (0, 1), (1, 1), (0, 50), (50, 50), (1, 3), (46, 50), (1420, 1534)]
    pairs = [(1, 0), (0, 5), (3, 3), (4, 5), (2, 12), (25, 9), (130, 170), (0, 60), (700, 834)]
    samples = [rng.lognormal(5, 0.6, n).round(3).tolist() for n in (1, 2, 7, 50, 243)]
    recorded = {
        "scipy": scipy.__version__,
        "wilson": [wilson(*case) for case in proportions],
        "sign_test": [sign_test(*case) for case in pairs],
        "spread": [spread(values) for values in samples],
        "calibration": [calibration(rng, 40, 2), calibration(rng, 120, 5)],
        "drift": [drift(rng, 2, 0.05, 1), drift(rng, 4, 0.4, 1), drift(rng, 3, 0.3, 0.5)],
        "paired_t": [paired_t(rng, *case) for case in [(2, 0), (6, 12), (20, -3), (50, 0), (60, 15)]],
    }
    print(json.dumps(recorded))


if __name__ == "__main__":
    main()
