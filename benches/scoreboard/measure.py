"""Times cells: one live process for each contender, taking turns."""

import json
import math
import os
import random
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from building import Builder
from cells import CPUS, Cell
from contenders import REFERENCE, Contender
from statements import AnyCell
from suites import suite_of

# A shared machine's speed changes from moment to moment. Many short turns give everyone the same moments.
TURN_SECONDS = 0.0005
LEAST_ROUNDS, MOST_ROUNDS = 12, 60
# Between those counts, rounds go on until everyone has come this close to their best time in three turns.
SETTLED = 1.04
# A contender stops early, after two rounds, when it has used this many seconds on a cell...
ENOUGH_SECONDS = 0.25
# ...and after one round when a single statement takes this long.
VERY_LONG_SECONDS = 3.0
# But one lucky turn must not decide a close race. Whoever has been within this factor of a round's winner
# gets this many rounds, and more while any of them is unsettled, up to this many seconds each.
CLOSE, CLOSE_ROUNDS, CLOSE_SECONDS = 1.3, 6, 5.0
# A rival that is this many times slower than the best one gets no more long turns.
HOPELESS = 2.5
LONG_TURN_SECONDS = 0.02

# A round's first turn finds a CPU that was idle, and takes up to twice as long. Its last turn is followed by
# the same contender's next, with warm caches. So the places are drawn, and anew in each pass.
PLACES = random.Random(0)

FAULTS = ("wrong", "crashed")


class WorkerError(Exception):
    pass


def environment(contender: Contender, threads: bool) -> dict[str, str]:
    """Each library takes its thread count from OMP_NUM_THREADS once its own variables are gone."""
    own = ("FMATMUL_", "OPENBLAS_", "GOTO_", "MKL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return {**inherited, **contender.settings, "OMP_NUM_THREADS": str(len(CPUS) if threads else 1)}


def cell_request(cell: AnyCell) -> str:
    if not isinstance(cell, Cell):
        return suite_of(cell).request(cell)
    return f"cell {cell.form} {cell.layout} {cell.values} {cell.m} {cell.k} {cell.n}"


def check_request(builder: Builder, cell: AnyCell) -> str:
    """A bare product's worker checks itself. A generated statement needs the reference's checksums."""
    if isinstance(cell, Cell):
        return "check"
    output = subprocess.check_output(
        [builder.program(REFERENCE, cell)], input=f"{cell_request(cell)}\nsums\n", text=True
    )
    return f"check {output.splitlines()[-1]}"


class Worker:
    """A running program. It is stopped between requests, so that no thread of its BLAS spins in another's turn."""

    def __init__(self, program: Path, variables: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, env=variables, text=True)
        self.is_new = True

    def ask(self, request: str) -> str:
        assert self.process.stdin
        assert self.process.stdout
        self.is_new = False
        self.process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            print(request, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline().strip()
        if not answer:
            raise WorkerError("crashed")
        self.process.send_signal(signal.SIGSTOP)
        return answer

    def check(self, request: str) -> None:
        if self.ask(request) != "right":
            raise WorkerError("wrong")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass
class Result:
    cell: AnyCell
    turns: dict[str, list[float]] = field(default_factory=dict)
    # Why a contender has no time: missing, n/a, dropped, crashed or wrong.
    absent: dict[str, str] = field(default_factory=dict)

    @property
    def seconds(self) -> dict[str, float]:
        return {name: min(times) for name, times in self.turns.items()}

    def joined(self, later: "Result") -> "Result":
        """With the turns of another pass. A fault in either takes a contender out."""
        absent = later.absent | self.absent
        turns = {name: times + later.turns[name] for name, times in self.turns.items() if name not in absent}
        return Result(self.cell, turns, absent)

    def is_settled(self, name: str) -> bool:
        best = min(self.turns[name])
        return sum(time <= SETTLED * best for time in self.turns[name]) >= 3

    def front_runners(self) -> list[str]:
        winners = [min(times) for times in zip_longest(*self.turns.values(), fillvalue=math.inf)]
        return [
            name
            for name, times in self.turns.items()
            if any(time <= CLOSE * winner for time, winner in zip(times, winners, strict=False))
        ]

    def best(self, names: Sequence[str]) -> float | None:
        return min((time for name, time in self.seconds.items() if name in names), default=None)

    def pairs(self, name: str, rival: str) -> list[tuple[float, float]]:
        """The two contenders' times in each round that both took part in."""
        return list(zip(self.turns.get(name, []), self.turns.get(rival, []), strict=False))

    def speed(self, name: str, rivals: Sequence[str]) -> float | None:
        """How many times as fast as the best of the rivals."""
        best = self.best(rivals)
        return best / self.seconds[name] if best and name in self.seconds else None


class Arena:
    """Measures cells in turn. Only `rivals` can be dropped as hopeless."""

    def __init__(self, builder: Builder, contenders: list[Contender], rivals: Sequence[str], effort: float) -> None:
        self.builder = builder
        self.contenders = contenders
        self.rivals = rivals
        self.effort = effort
        self.workers: dict[tuple[str, Path, bool], Worker] = {}
        self.results: list[Result] = []

    def __enter__(self) -> "Arena":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers.values():
            worker.close()

    def measure(self, cell: AnyCell) -> Result:
        result = Result(cell)
        playing = []
        for contender in self.contenders:
            if reason := self.reason_to_skip(contender, cell):
                result.absent[contender.name] = reason
            else:
                playing.append(contender)
        check = check_request(self.builder, cell)
        for round_ in range(max(1, round(MOST_ROUNDS * self.effort))):
            if round_ % 2 == 0:
                PLACES.shuffle(playing)
            for contender in playing:
                with self.worker(contender, result) as worker:
                    self.take_turn(worker, contender.name, result, round_)
                    if round_ == 0:
                        worker.check(check)
            # Reversing the order evens out a drift in the machine's speed.
            playing = [c for c in reversed(playing) if self.deserves_more(c.name, result, round_ + 1)]
            if round_ + 1 >= LEAST_ROUNDS * self.effort and all(result.is_settled(c.name) for c in playing):
                break
        # Repeated updates must not have drifted into infinities or subnormals, whose times mean nothing.
        for contender in self.contenders:
            if contender.name in result.turns and not isinstance(cell, Cell):
                with self.worker(contender, result) as worker:
                    worker.check(check)
        self.results.append(result)
        return result

    @contextmanager
    def worker(self, contender: Contender, result: Result) -> Iterator[Worker]:
        """The contender's process. A fault ends it, and takes the contender out of this cell."""
        cell, name = result.cell, contender.name
        key = (name, self.builder.program(contender, cell), cell.threads)
        if key not in self.workers:
            self.workers[key] = Worker(key[1], environment(contender, cell.threads))
        try:
            yield self.workers[key]
        except WorkerError as error:
            self.workers.pop(key).close()
            result.turns.pop(name, None)
            result.absent[name] = str(error)

    def take_turn(self, worker: Worker, name: str, result: Result, round_: int) -> None:
        cell = result.cell
        if worker.is_new and isinstance(cell, Cell):
            # A BLAS sets itself up in its first call. A generated statement's first call is never timed.
            worker.ask(cell_request(Cell(cell.pair, 32, 32, 32)))
            worker.ask("time 0")
        if not cell.threads:
            # CPUs differ, by design or by their neighbours' load. All get the same one in a round.
            # One that was idle starts slowly, so it serves two rounds: one in each order.
            os.sched_setaffinity(worker.process.pid, {CPUS[round_ // 2 % min(2, len(CPUS))]})
        if round_ == 0:
            worker.ask(cell_request(cell))
        seconds = float(worker.ask(f"time {TURN_SECONDS}"))
        result.turns.setdefault(name, []).append(seconds)

    def is_hopeless(self, name: str, result: Result, scale: float = 1) -> bool:
        """Whether a rival lost by far in `result`, and would take long on `scale` times the work."""
        speed = result.speed(name, self.rivals)
        if name not in self.rivals or speed is None:
            return False
        return speed < 1 / HOPELESS and result.seconds[name] * scale > LONG_TURN_SECONDS * self.effort

    def deserves_more(self, name: str, result: Result, rounds: int) -> bool:
        if name not in result.seconds or self.is_hopeless(name, result):
            return False
        close = result.front_runners()
        if name in close and result.seconds[name] < VERY_LONG_SECONDS:
            is_open = not all(map(result.is_settled, close)) and sum(result.turns[name]) < CLOSE_SECONDS * self.effort
            if is_open or rounds < CLOSE_ROUNDS * self.effort:
                return True
        limit = VERY_LONG_SECONDS if rounds == 1 else ENOUGH_SECONDS
        return sum(result.turns[name]) < limit * self.effort

    def reason_to_skip(self, contender: Contender, cell: AnyCell) -> str | None:
        if not contender.can_do(cell):
            return "n/a"
        if not contender.is_installed:
            return "missing"
        if not isinstance(cell, Cell):
            return None
        for earlier in reversed(self.results):
            alike = cell.m == cell.k == cell.n and earlier.cell == cell.resized(earlier.cell.m)
            if alike and earlier.cell.m < cell.m and contender.name in earlier.seconds:
                scale = cell.volume / earlier.cell.volume
                return "dropped" if self.is_hopeless(contender.name, earlier, scale) else None
        return None


def route(builder: Builder, contender: Contender, cell: AnyCell) -> str:
    """The route that fmatmul's profile names, from a run of its own because profiling costs time."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.json")
        subprocess.run(
            [builder.program(contender, cell)],
            input=f"{cell_request(cell)}\ntime 0\n",
            env={**environment(contender, cell.threads), "FMATMUL_PROFILE": str(profile)},
            stdout=subprocess.DEVNULL,
            text=True,
            check=False,
        )
        sites = json.loads(profile.read_text())["sites"] if profile.exists() else []
    return ", ".join(dict.fromkeys(site["route"] for site in sites)) or "no call"
