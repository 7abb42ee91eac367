"""Makes one call within the budget and the quota, and retries it. Nothing else waits or retries."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from runband.backends.base import Backend
from runband.backends.catalog import Model
from runband.backends.prices import Price
from runband.calls import Failure, Fault, Reply, Request, Usage
from runband.engine.budget import BudgetReserver
from runband.engine.call_pricing import CallPricing
from runband.engine.charges import ChargeTally
from runband.engine.circuit_breaker import MAX_HOLD, CircuitBreaker
from runband.engine.failure_streak import Attempts
from runband.engine.meter import CallMeter
from runband.engine.prompt_cache import CacheUse, PromptCache
from runband.engine.stop_signal import Stopped, StopSignal
from runband.engine.token_estimate import likely_input_tokens
from runband.models.status import Reason, ReasonCode
from runband.quota.fair_queue import Share
from runband.quota.limiter import Limiter
from runband.quota.rate import Demand
from runband.settings import Timings
from runband.store.budgets import Amount
from runband.store.journal import CallResult

MAX_BACKOFF = 30.0
KINDS_WITH_PROMPT_CACHE = ("openai", "anthropic")
NOTHING: Amount = {"usd": 0.0, "tokens": 0, "calls": 0}


class _Blocked(Exception):
    """An outage began while the call waited for its budget or its quota."""


@dataclass(slots=True)
class _Call:
    """What all of one call's attempts share."""

    request: Request
    attempts: Attempts
    worst: Amount
    """What each attempt reserves of the budget."""
    demand: Demand
    tally: ChargeTally
    stop_signal: StopSignal
    cache_use: CacheUse | None = None


@dataclass(eq=False)
class ModelCaller:
    """Makes one job's calls to one model."""

    model: Model
    backend: Backend
    price: Price | None
    limiter: Limiter | None
    share: Share
    budgets: list[BudgetReserver]
    """The ceilings that each attempt must fit in."""
    meter: CallMeter
    retries: int
    breaker: CircuitBreaker
    failed_before: Callable[[], bool]
    """Whether only calls that have failed before are left, whose failing shows no outage."""
    pause: Callable[[Reason], None]

    def __post_init__(self) -> None:
        self._first_backoff = Timings.load().first_backoff
        self.is_priced = self.price is not None or self.model.usd_per_hour is not None
        self._last_answered: _Call | None = None
        has_cache = self.model.kind in KINDS_WITH_PROMPT_CACHE
        self._prompt_cache = PromptCache(self.price) if has_cache else None
        self._pricing = CallPricing(self.model, self.price)
        self.cost = self._pricing.cost

    @property
    def is_throttled(self) -> bool:
        """Whether the quota, or other jobs, keep this job to a few of the backend's slots."""
        if self.limiter is None or not self.share.waiting:
            return False
        queue = self.limiter.queue(self.model.model, self.model.limits)
        return queue.is_limited and 4 * self.breaker.in_flight < self.model.concurrency

    async def call(
        self, request: Request, stop_signal: StopSignal, tally: ChargeTally
    ) -> CallResult:
        """Make the call. Raises `Stopped` if the job stops before it has a result."""
        read = likely_input_tokens(request.messages, request.sampling)
        cache, use = self._prompt_cache, None
        if cache and cache.applies_to(request, read):
            with stop_signal:  # before it takes any budget or quota
                use = await cache.enter(request)
        attempts = Attempts(request.position, singled_out=self.failed_before())
        self.breaker.calls.add(attempts)
        try:
            worst = self._pricing.worst_case(request)
            demand = Demand(read, request.sampling.max_tokens)
            call = _Call(request, attempts, worst, demand, tally, stop_signal, use)
            while True:
                if self.breaker.blocks(attempts):
                    with stop_signal:
                        await self.breaker.wait(attempts)
                try:
                    result, seconds, cost = await self._attempt(call)
                except _Blocked:
                    continue
                if cache and use:
                    cache.record(use, result)
                    if isinstance(result, Failure) and cache.refused(request, result):
                        continue
                if isinstance(result, Reply):
                    self.breaker.replied(attempts)
                    self._last_answered = call
                    return CallResult(result, None, result.usage, seconds, cost)
                with stop_signal:
                    if not await self._worth_retrying(result, attempts, worst):
                        cost = self.cost(result.usage or Usage(0, 0), request)
                        return CallResult(None, result.message, result.usage, seconds, cost)
                request.attempt += 1
                await self._send_control(stop_signal, probe_seconds=seconds)
        finally:
            self.breaker.leave(attempts)
            if use:
                use.release()

    async def _send_control(self, stop_signal: StopSignal, probe_seconds: float) -> None:
        """Repeat an answered request if the breaker asks for that. Its reply is not kept."""
        if (last := self._last_answered) is None:
            return
        if (control := self.breaker.start_control(last.request.position, probe_seconds)) is None:
            return
        try:
            worst = self._pricing.worst_case(last.request)
            call = _Call(last.request, control, worst, last.demand, last.tally, stop_signal)
            result, _, _ = await self._attempt(call)
            if isinstance(result, Reply):
                self.breaker.control_replied(control)
        except _Blocked:
            pass
        finally:
            self.breaker.leave(control)

    def _may_retry(self, failure: Failure, attempts: Attempts) -> bool:
        """Whether a failure that is not yet counted will surely be retried."""
        if failure.fault is Fault.PERMANENT:
            return False
        used = 0 if failure.fault is Fault.RATE_LIMITED else attempts.faults
        return used < self.retries or self.breaker.excuses(attempts)

    async def _worth_retrying(self, failure: Failure, attempts: Attempts, worst: Amount) -> bool:
        """Wait as long as the next attempt should, or stop the job if none can succeed."""
        if failure.fault is Fault.FATAL:
            self.pause(Reason(ReasonCode.PROVIDER_REFUSED, f"{self.model.name}: {failure}"))
            raise Stopped
        if failure.fault is Fault.PERMANENT:
            self.breaker.answered(attempts)
            return False
        self.breaker.failed(attempts, failure)
        for budget in self.budgets if failure.maybe_billed or failure.usage else ():
            self.breaker.delay_probe(partial(budget.probe_gap, worst))
        if self.breaker.excuses(attempts):
            return True
        if failure.fault is Fault.RATE_LIMITED:
            return self.retries > 0  # the limiter does the waiting
        if attempts.faults > self.retries:
            return await self.breaker.wait(attempts)
        backoff = min(MAX_BACKOFF, self._first_backoff * 2 ** (attempts.faults - 1))
        await asyncio.sleep(max(failure.retry_after or 0.0, backoff * random.uniform(0.5, 1)))
        return True

    async def _attempt(self, call: _Call) -> tuple[Reply | Failure, float, float | None]:
        """Send the call once, and charge it however that ends. Gives its seconds and cost too."""
        request, worst, tally = call.request, call.worst, call.tally
        reserved, last_sent = [], call.attempts.serial
        used: Amount | None = None
        try:
            for budget in self.budgets:
                with call.stop_signal:
                    await budget.reserve(worst, request.position)
                    reserved.append(budget)
            result, seconds = await self._within_quota(call)
            usage = result.usage
            cost = self.cost(usage, request)
            used = self._used(result, call.attempts, cost)
            is_unusual = usage and (usage.service_tier or usage.region)
            if usage and is_unusual and self._pricing.note_tier(usage, request):
                tally.unpriced = True
                # So that it counts against the project's cap.
                self.meter.count_unconfirmed(self.model.name, self.cost(usage) or 0.0)
            self.meter.count(self.model.name, result, seconds, cost)
            return result, seconds, cost
        finally:
            if call.attempts.serial == last_sent:
                used = NOTHING
            else:
                tally.close(worst, used)
            if used is None and self.price:
                self.meter.count_unconfirmed(self.model.name, worst["usd"])
            for budget in reserved:
                budget.settle(worst, used or worst)

    async def _within_quota(self, call: _Call) -> tuple[Reply | Failure, float]:
        if self.limiter is None:
            if call.stop_signal.is_set:
                raise Stopped
            return await self._send(call)
        queue = self.limiter.queue(self.model.model, self.model.limits)
        with call.stop_signal:
            serial = await self.limiter.acquire(
                queue, self.share, call.demand, retry=call.request.attempt > 0
            )
        try:
            result, seconds = await self._send(call)
            if isinstance(result, Reply):
                queue.record_reply(result)
            elif result.fault is Fault.RATE_LIMITED and (result.retry_after or 0) <= MAX_HOLD:
                queue.record_rate_limit(serial, call.demand, result)
            return result, seconds
        finally:
            self.limiter.release()

    async def _send(self, call: _Call) -> tuple[Reply | Failure, float]:
        breaker = self.breaker
        if breaker.blocks(call.attempts):
            raise _Blocked
        started = time.monotonic()
        breaker.streak.sending(call.attempts)
        call.tally.open(call.worst, self.is_priced)
        if call.cache_use:
            call.cache_use.sending()
        breaker.in_flight += 1
        try:
            return await self.backend.complete(call.request), time.monotonic() - started
        except Failure as failure:
            return failure, time.monotonic() - started
        finally:
            breaker.in_flight -= 1

    def _used(
        self, result: Reply | Failure, attempts: Attempts, cost: float | None
    ) -> Amount | None:
        """What an attempt used, or None if it may have been billed and gave no usage."""
        if (usage := result.usage) is None:
            if isinstance(result, Reply) or result.maybe_billed:
                return None
            if result.fault is Fault.FATAL or self._may_retry(result, attempts):
                return NOTHING
            usage = Usage(0, 0)
        if cost is None:  # a tier with no price counts as the standard one
            cost = self.cost(usage) or 0.0
        tokens = usage.input_tokens + usage.output_tokens
        is_refusal = isinstance(result, Failure) and result.fault is Fault.RATE_LIMITED
        return {"usd": cost, "tokens": tokens, "calls": 0 if is_refusal and self.retries else 1}
