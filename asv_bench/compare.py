"""Time a case beside its peers."""

import math
import statistics
import time
from dataclasses import dataclass, field
from typing import Any

from benchmarks.agreement import agree
from benchmarks.case import Case, UnavailableError, arrays_in
from benchmarks.measure import ABSENT, Bound, bind_ours
from ratios import Ratios

import nanstats

REFUSALS = (IndexError, RuntimeError, TypeError, ValueError)
REHEARSAL_SCALE = 1 / 16
HEADER = f"{'read':>8}{'ours':>9}{'peer':>9}{'ratio':>7}"


@dataclass
class Outcome:
    items: int
    ours: float
    floor: float
    extra_memory: float
    """As a share of the input, if it was asked for."""
    peers: dict[str, float] = field(default_factory=dict)
    """The seconds of those that count."""
    disagreeing: dict[str, float] = field(default_factory=dict)
    """The seconds of those with another result."""
    untimed: dict[str, str] = field(default_factory=dict)
    """Why each of the others has no time."""


def seconds_per_call(call: Bound, seconds: float) -> float:
    time.sleep(seconds / 2)  # The previous library's threads may still be spinning.
    times = call.times(seconds)
    while seconds and len(times) < 3 and sum(times) < 0.5:
        times += call.times(seconds)
    return statistics.median(times)


def too_slow(case: Case) -> set[str]:
    """The peers that a rehearsal on less data rules out. Some would take minutes."""
    if case.input.size < 10**6 or (len(case.peers) < 2 and case.patience == math.inf):
        return set()
    p = case.input.scaled(REHEARSAL_SCALE)
    inputs, estimates = p.make()[:1], {}
    for name, peer in case.peers.items():
        try:
            call = Bound(peer, inputs, p)
            call()
            estimates[name] = call.times(0)[0] * case.input.size / p.size
        except ABSENT + REFUSALS:
            continue
    # The second fastest is the yardstick, in case the fastest turns out to be wrong.
    yardstick = max(sorted(estimates.values())[:2], default=0)
    limit = min(case.patience, max(1, 3 * yardstick))
    return {name for name, estimate in estimates.items() if estimate > limit}


def compare(case: Case, seconds: float, with_memory: bool = False) -> Outcome:
    """Each call is timed for about `seconds`, after a first one that warms it and is checked."""
    p = case.input
    ours, inputs = bind_ours(case)
    our_result = ours.result()

    def is_right(call: Bound, result: Any) -> bool:
        expected = call.call.same_as(inputs[0], p) if call.call.same_as else our_result
        return bool(call.call.differs) or agree(expected, result, p.dtype)

    if ours.call.same_as and not is_right(ours, our_result):
        raise AssertionError(f"nanstats disagrees with itself on {case.name}")
    arrays = arrays_in(inputs[0])
    peak, kept = ours.memory() if with_memory else (0, 0)
    outcome = Outcome(
        items=arrays[0].size if isinstance(inputs[0], tuple) else sum(a.size for a in arrays),
        ours=seconds_per_call(ours, seconds),
        floor=seconds_per_call(Bound(case.floor, inputs, p), seconds / 4),
        extra_memory=(peak - kept) / sum(a.nbytes for a in arrays),
    )
    outcome.untimed = dict.fromkeys(too_slow(case), "is too slow")
    for name in [name for name in case.peers if name not in outcome.untimed]:
        try:
            peer = Bound(case.peers[name], inputs, p)
            result = peer.result()
        except UnavailableError:
            continue
        except ModuleNotFoundError:
            outcome.untimed[name] = "is not installed"
        except REFUSALS:
            outcome.untimed[name] = "refuses"
        else:
            times = outcome.peers if is_right(peer, result) else outcome.disagreeing
            times[name] = seconds_per_call(peer, seconds)
    return outcome


def row(case: Case, outcome: Outcome, with_memory: bool) -> str:
    best, scale = min(outcome.peers.values(), default=math.nan), 1e9 / outcome.items
    text = f"{outcome.floor * scale:8.3f}{outcome.ours * scale:9.3f}{best * scale:9.3f}"
    text += f"{best / outcome.ours:7.2f}" + (f"{outcome.extra_memory:8.1%}" if with_memory else "")
    ranked = sorted(outcome.peers.items(), key=lambda item: item[1])
    notes = [f"{name} {seconds / outcome.ours:.1f}x" for name, seconds in ranked]
    for name, seconds in outcome.disagreeing.items():
        notes.append(f"{name} {seconds / outcome.ours:.1f}x but disagrees")
    notes += [f"{name} {reason}" for name, reason in outcome.untimed.items()]
    return f"{text}  {case.name}  ({', '.join(notes) or 'no peer'})"


def compare_all(
    cases: list[Case], scale: float, seed: int | None, seconds: float, with_memory: bool
) -> Ratios:
    print("\nNanoseconds per element, and the fastest peer's time over ours.")
    print(HEADER + (f"{'memory':>8}" if with_memory else ""))
    ratios = Ratios()
    for listed in cases:
        case = listed.sized(scale, seed)
        if not hasattr(nanstats, case.function):
            ratios.failures[f"nanstats has no {case.function}"] += 1
            continue
        try:
            with case.context():
                outcome = compare(case, seconds, with_memory)
                print(row(case, outcome, with_memory), flush=True)
        except ABSENT as error:
            ratios.skipped[str(error)] += 1
            continue
        if outcome.peers:
            ratios.add(case, min(outcome.peers.values()) / outcome.ours)
        elif outcome.disagreeing:
            ratios.failures[f"no peer agrees on {case.name}"] += 1
    return ratios
