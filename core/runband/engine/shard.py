"""Starts the trials of one leased shard, and records their outcomes."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from runband.engine import example_generation
from runband.engine.batching.pending import Suspended
from runband.engine.checking import Checker
from runband.engine.context import LiveContext
from runband.engine.item_embedding import ItemEmbeddings
from runband.engine.journal import PagedJournal
from runband.engine.probing import ProbedRun
from runband.engine.recorder import Batch
from runband.engine.stop_signal import Stopped, StopSignal
from runband.engine.trial import TrialRun
from runband.items import Item
from runband.store import embeddings, items, journal, outcomes, scores, sizes
from runband.store.batch_calls import PendingCall
from runband.store.database import Connection
from runband.store.journal import PREPARATION, TrialKey
from runband.store.shards import Lease, ShardState
from runband.strategies.ask import gather_all
from runband.strategies.base import Strategy
from runband.strategies.generation import ExampleGenerator
from runband.trials import Trial

if TYPE_CHECKING:
    from runband.engine.job import JobRun

Work = tuple[Sequence[TrialKey], Callable[[], Coroutine[Any, Any, None]], int]
"""Trials that run together, or a step that prepares examples; and its most calls in flight."""
Unstarted = tuple[TrialRun, Strategy, int]
"""A trial, its strategy, and the most calls that the strategy has in flight."""


class ShardRun:
    journal: PagedJournal  # set by `_load`

    def __init__(self, job: "JobRun", lease: Lease) -> None:
        self.job = job
        self.lease = lease
        self.stop_signal = StopSignal()
        self.launched = asyncio.Event()
        """Set once it has no more trials to start, which is the time to take another shard."""
        self.live_trials: set[TrialKey] = set()
        """Those whose calls may not go into a batch."""
        self.embeddings = ItemEmbeddings(self)
        self._has_pending = self._has_ended = False
        self._items: list[tuple[int, Item]] = []
        self._finished: set[TrialKey] = set()
        self._unprepared: dict[TrialKey, list[ExampleGenerator]] = {}
        self._unembedded: set[str] = set()
        self._tasks: dict[asyncio.Task[None], int] = {}
        """Each task under way, and its most calls in flight."""
        self._is_idle = asyncio.Event()
        self._is_idle.set()

    async def run(self) -> None:
        """Finish the shard, or hand it back with all that was done before it was stopped."""
        preparing = self.lease.start == PREPARATION
        self.job.shards[self.lease] = self
        if self.job.halted:
            self.stop_signal.set()
        try:
            await self.job.engine.read(self._load)
            if self._unembedded:
                await self._embed_pools()
            works = self._preparations() if preparing else self._trials()
            if self.embeddings.is_needed and not preparing:
                works = map(self._after_embedding, works)
            async with self.job.launching:
                await self._launch(works)
            if not preparing:  # the other shards must wait for the examples
                self.launched.set()
            await self._is_idle.wait()
            if self.job.budget:
                await self.job.budget.return_unused()
            size = len(self._items) * self.job.experiment.trials_per_item
            done = len(self._finished) == size and not (self._unprepared or self._unembedded)
            waits = self._has_pending and not self.stop_signal.is_set
            unfinished = ShardState.WAITING if waits else ShardState.PENDING
            self._batch().state, self._has_ended = ShardState.DONE if done else unfinished, True
            await self.job.recorder.flush()
        finally:
            self.launched.set()
            self.abandon()
            del self.job.shards[self.lease]
            self._items = []  # the shard is in a reference cycle, which is collected only later

    def abandon(self) -> None:
        """Stop the shard, and cancel even its calls in flight."""
        self.stop_signal.set()
        for task in self._tasks:
            task.cancel()

    def suspend(self, call: PendingCall) -> Suspended:
        """Store a call for the next batch, and give what its trial must raise."""
        if not self._has_ended:  # a plug-in may have left a branch running
            self._has_pending = True
            self.job.recorder.add_pending(self.lease, len(self._finished), call)
        return Suspended()

    def _load(self, connection: Connection) -> None:
        job, _, start, stop, _ = self.lease
        span, target_column = range(start, stop), self.job.definition.target_column
        self._items = list(items.load_at(connection, job, span, target_column).items())
        self._finished = outcomes.finished_in(connection, self.lease)
        if self.job.checker and self.job.checker.compares:
            self._finished = _in_whole_sets(self._finished, len(self.job.experiment.variants))
        stored = sizes.of_journal(connection, job, span)
        stored.pop(embeddings.KEY, None)
        needed = {key: size for key, size in stored.items() if key not in self._finished}
        self.journal = PagedJournal(self.job.engine, job, needed, self._add_call)
        if start == PREPARATION:
            self._unembedded = self.job.embeddings.missing(connection)
            if self._unembedded:
                return
        self.job.embeddings.load(connection)
        if start == PREPARATION:
            kept = journal.load_prepared(connection, job, example_generation.PLACE)
            prepared = {record.trial for record in kept}
            self._unprepared = {
                key: generators
                for key, generators in example_generation.generators_by_run(self.job).items()
                if key not in prepared
            }
        else:
            example_generation.load_prepared(connection, self.job)
            self.embeddings.load(connection, self._items)

    async def _embed_pools(self) -> None:
        """Embed the pools' rows, and then load the shard again, since its clusters rest on them."""
        embed = partial(self.job.embeddings.embed, self)
        calls = (((embeddings.KEY,), partial(embed, at), 1) for at in sorted(self._unembedded))
        async with self.job.launching:
            await self._launch(calls)
        await self._is_idle.wait()
        if not self.stop_signal.is_set:
            await self.job.recorder.flush()
            await self.job.engine.read(self._load)

    def _after_embedding(self, trials: Work) -> Work:
        keys, run, at_once = trials

        async def work() -> None:
            await self.embeddings.prepare(keys)
            await run()

        return keys, work, at_once

    def _trials(self) -> Iterator[Work]:
        """The unfinished trials, item by item, so that a stopped job's variants are paired."""
        experiment, checker = self.job.experiment, self.job.checker
        variants = [
            (s, s.most_calls, s.most_at_once, experiment.probes_of(name))
            for name, s in experiment.resolved.items()
        ]
        for position, item in self._items:
            target = self.job.answers.target(item)
            together: defaultdict[int, list[Unstarted]] = defaultdict(list)
            for variant, (strategy, most_calls, at_once, probes) in enumerate(variants):
                due = probes and [p for p in probes if p.limit is None or position < p.limit]
                for run in range(len(experiment.seeds)):
                    if (key := (position, variant, run)) in self._finished:
                        continue
                    context = LiveContext(self, key, item, most_calls)
                    trial = ProbedRun(context, target, due) if due else TrialRun(context, target)
                    if checker is None:
                        yield (key,), partial(self._trial, trial, strategy), at_once
                    elif checker.compares:
                        together[run].append((trial, strategy, at_once))
                    else:
                        yield self._with_checks(checker, [(trial, strategy, at_once)])
            if checker:
                yield from (self._with_checks(checker, each) for each in together.values())

    def _with_checks(self, checker: Checker, trials: list[Unstarted]) -> Work:
        runs = [run for run, _, _ in trials]

        async def work() -> None:
            solved = await gather_all([run.run(strategy) for run, strategy, _ in trials])
            checked = await checker.check(runs, [trial for trial, _ in solved])
            for trial, (_, answer) in zip(checked, solved, strict=True):
                self._record(trial, answer)

        at_once = sum(max(calls, checker.most_calls) for _, _, calls in trials)
        return [run.context.key for run in runs], work, at_once

    def neighbours(self, position: int, count: int) -> list[Item]:
        """The items after one, going round within the shard."""
        at, size = position - self.lease.start, len(self._items)
        return [self._items[(at + step) % size][1] for step in range(1, min(count + 1, size))]

    def _preparations(self) -> Iterator[Work]:
        for key, generators in list(self._unprepared.items()):
            at_once = sum(len(each.candidates) for each in generators)
            yield (key,), partial(self._prepare, key), at_once

    async def _launch(self, works: Iterator[Work]) -> None:
        for keys, work, at_once in works:
            for key in keys:
                await self.journal.load(key)
            await self.job.semaphore.wait_for_room(key[0])
            await self.job.recorder.wait_if_lagging()
            if self.stop_signal.is_set:
                return
            task = asyncio.create_task(self._guarded(keys, work))
            task.add_done_callback(self._ended)
            self._tasks[task] = at_once
            self._is_idle.clear()
            self.job.semaphore.acquire(at_once)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self.job.semaphore.release(self._tasks.pop(task))
        if not self._tasks:
            self._is_idle.set()

    async def _guarded(
        self, keys: Sequence[TrialKey], work: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        try:
            await work()
        except Stopped:
            for key in keys:
                self.journal.forget(key)
        except (Exception, SystemExit) as error:  # a plug-in must not end a worker
            self.job.crashed(error)
        except BaseExceptionGroup as group:  # a plug-in's own task group, which was stopped
            if not group.subgroup(Stopped):
                raise

    async def _prepare(self, key: TrialKey) -> None:
        self.journal.add_tool(await example_generation.generate(self, key, self._unprepared[key]))
        del self._unprepared[key]

    async def _trial(self, run: TrialRun, strategy: Strategy) -> None:
        self._record(*await run.run(strategy))

    def _record(self, trial: Trial, answer: str | None) -> None:
        self._finished.add(key := trial[:3])
        self.journal.forget(key)
        batch = self._batch()
        batch.trials.append(outcomes.as_row(self.lease.job, trial, answer))
        if trial.checked:
            batch.scores.append(scores.as_row(self.lease.job, key, trial.checked))

    def _add_call(self, row: tuple[Any, ...]) -> None:
        self.job.recorder.add_call(self.lease, len(self._finished), row)

    def _batch(self) -> Batch:
        return self.job.recorder.batch(self.lease, len(self._finished))


def _in_whole_sets(finished: set[TrialKey], variants: int) -> set[TrialKey]:
    """The trials whose item and seed every variant has finished.

    The others run again, from the journal and at no cost, for the replies to be compared.
    """
    counts = Counter((position, run) for position, _, run in finished)
    return {key for key in finished if counts[key[0], key[2]] == variants}
