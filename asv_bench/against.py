"""Time this nanstats beside that of another checkout. Each has a process, and they take turns."""

import json
import math
import os
import signal
import statistics
import subprocess
import sys
import time
import warnings
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.case import Case
from benchmarks.measure import ABSENT, bind_ours
from benchmarks.registry import all_cases, swept_cases
from ratios import Ratios

import nanstats

CHECKOUT = Path(nanstats.__file__).resolve().parents[1]
TURN_SECONDS = 0.003
FEWEST_ROUNDS, CONFIRMING_ROUNDS = 3, 11
PRECISION = 0.01
NOTABLE_CHANGE = 0.04
LARGEST_INPUT = 7e7
STEPS = {"libraries": 9, "gradients": 7, "options": 5, "tables": 3}
"""A run of everything takes every nth case of these families, to end in about four minutes."""


def thinned(cases: list[Case]) -> list[Case]:
    seen: Counter[str] = Counter()
    kept = []
    for case in cases:
        if case.input.size <= LARGEST_INPUT:
            if seen[case.root] % STEPS.get(case.root, 1) == 0:
                kept.append(case)
            seen[case.root] += 1
    return kept


class Worker:
    """It is stopped between its turns: its spinning threads would take cores from the other."""

    def __init__(self, checkout: Path, settings: dict[str, Any]) -> None:
        paths = [str(checkout), str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]
        self.checkout = checkout
        self.process = subprocess.Popen(
            [sys.executable, __file__, json.dumps(settings)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def send(self, name: str) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(name, file=self.process.stdin, flush=True)

    def receive(self) -> Any:
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"the process for {self.checkout} has ended")
        self.process.send_signal(signal.SIGSTOP)
        # If the other woke while our threads still ran, its own would crowd onto one core.
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return json.loads(line)

    def close(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate()


def serve(scale: float, seed: int | None, sweep: list[Any] | None) -> None:
    """A line with a name prepares that case, and an empty one times it for a turn."""
    replies, sys.stdout = sys.stdout, sys.stderr
    warnings.simplefilter("ignore")
    cases = {case.name: case for case in (swept_cases(*sweep) if sweep else all_cases(seed))}
    print(json.dumps(str(CHECKOUT)), file=replies, flush=True)
    with ExitStack() as stack:
        call = None
        for name in map(str.strip, sys.stdin):
            reply: Any = {}
            if not name:
                time.sleep(0.001)  # The runner must be off its core first.
                reply = min(call.times(TURN_SECONDS))
            elif name not in cases:
                reply = {"skipped": f"there is no {name.partition(': ')[2].split()[0]}"}
            else:
                stack.close()
                try:
                    stack.enter_context(cases[name].context())
                    call, _inputs = bind_ours(cases[name].sized(scale, seed))
                    call()
                except ABSENT as error:
                    reply = {"skipped": str(error)}
                except Exception as error:
                    reply = {"failed": repr(error)}
            print(json.dumps(reply), file=replies, flush=True)


def take_turns(here: Worker, there: Worker, seconds: float) -> tuple[float, float]:
    """Our time, and the ratio of theirs to it.

    The two turns of a round meet the same load, so the ratio is the median over rounds. A notable
    one, in either direction, gets more rounds: a burst of other work can spoil the first few.
    """
    ours, logs = [], []
    start = time.perf_counter()
    while True:
        times = {}
        for worker in (there, here) if len(logs) % 2 else (here, there):
            worker.send("")
            times[worker] = worker.receive()
        ours.append(times[here])
        logs.append(math.log(times[there] / times[here]))
        if len(logs) < FEWEST_ROUNDS:
            continue
        middle, error = statistics.median(logs), statistics.stdev(logs) / math.sqrt(len(logs))
        is_confirmed = abs(middle) < NOTABLE_CHANGE or len(logs) >= CONFIRMING_ROUNDS
        if error < PRECISION or (is_confirmed and time.perf_counter() - start > seconds):
            return statistics.median(ours), math.exp(middle)


def side_by_side(
    cases: list[Case], other: Path, seconds: float, settings: dict[str, Any]
) -> Ratios:
    """`settings` are the arguments of `serve`."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # A stopped worker cannot end itself.
    ratios = Ratios()
    with ExitStack() as stack:
        workers = [Worker(checkout, settings) for checkout in (CHECKOUT, other.resolve())]
        for worker in workers:
            stack.callback(worker.close)
        for worker in workers:
            if (found := worker.receive()) != str(worker.checkout):
                raise SystemExit(f"nanstats came from {found}, not from {worker.checkout}")
        print(f"\nMicroseconds here ({CHECKOUT}) and there ({other}). Above 1, here is faster.")
        print(f"{'here':>12}{'there':>12}{'ratio':>7}")
        for listed in cases:
            for worker in workers:
                worker.send(listed.name)
            here, there = (worker.receive() for worker in workers)
            case = listed.sized(settings["scale"], settings["seed"])
            if "failed" in here:
                ratios.failures[f"{case.name}: {here['failed']}"] += 1
            elif here or there:
                reply = here or there
                ratios.skipped[reply.get("skipped") or f"it fails there: {reply['failed']}"] += 1
            else:
                ours, ratio = take_turns(*workers, seconds)
                ratios.add(case, ratio)
                figures = f"{ours * 1e6:12.2f}{ours * ratio * 1e6:12.2f}{ratio:7.3f}"
                print(f"{figures}  {case.name}", flush=True)
    return ratios


if __name__ == "__main__":
    serve(**json.loads(sys.argv[1]))
