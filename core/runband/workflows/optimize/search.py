"""Searches for an instruction on one part of a dataset, and tests the winner on the other."""

from collections.abc import Callable, Iterable
from typing import Any

from runband.errors import InputError
from runband.intake.validation import error_prefix
from runband.models.optimize import (
    OptimizeOptions,
    OptimizeReport,
    ScoredInstruction,
    SearchSummary,
)
from runband.models.plan import Plan
from runband.models.report import Report
from runband.report.labels import VariantLabels
from runband.spec.job import MAX_NAME_LENGTH, Job
from runband.workflows.optimize.costs import Costs
from runband.workflows.optimize.instructions import InstructionField
from runband.workflows.optimize.proposals import ProposalPrompter, read_proposal
from runband.workflows.optimize.scoring import SCORING_KEYS, SearchScoring, unmet, worse_metrics
from runband.workflows.series import Amount, Failed, OverBudget, Series, total

WINNER, ORIGINAL = "optimized", "original"
MAX_TRAINING_ITEMS = 200
MIN_ITEMS = 4

_EXCLUDED_FIELDS = {"variants", "baseline", "budget", "probes", "stop_early", *SCORING_KEYS}


class Optimizer:
    """Runs `runband optimize`: rounds of proposing and scoring, then a held-out comparison."""

    def __init__(
        self, series: Series, job: Job, options: OptimizeOptions, log: Callable[[str], None]
    ) -> None:
        self._series, self._job, self._options, self._log = series, job, options, log
        given = options.variant or job.baseline or next(iter(job.variants))
        with error_prefix("--variant"):
            self._name = VariantLabels(job.variants).name_of(given)
        self._target = InstructionField(job, self._name)
        self._proposer = options.proposer or job.models(self._name)[0]
        self._shared = job.model_dump(mode="json", exclude_unset=True, exclude=_EXCLUDED_FIELDS)
        if job.dataset.name and not job.dataset.version:  # a push would move the split midway
            (named,) = series.runner.datasets(job.dataset.name).data
            self._shared["dataset"]["version"] = named.version
        self._scoring = SearchScoring(job)
        self._history: list[ScoredInstruction] = []
        self._warnings: list[str] = []
        self._plan = self._validate()
        own = job.dataset.split.train if job.dataset.split else None
        self._train = options.train or own or min(self._plan.items // 2, MAX_TRAINING_ITEMS)

    def run(self) -> OptimizeReport:
        self._log(f"Scoring {self._name} on the training part.")
        start = self._score(0, {self._name: self._target.instruction})
        rounds = self._search(start)
        cost = total(self._series.reports)
        baseline, *proposed = self._history
        winner = max(proposed, key=_rank)
        if max(one.score for one in proposed) <= baseline.score:
            self._warnings.append(f"No proposal beat {self._name}, even on the training part.")
        self._log(f"Testing the winner against {self._name} on the held-out items.")
        variant = self._target.with_instruction(winner.instruction)
        final = self._series.run(self._scoring_job("test", self._finalists(variant)))
        search = SearchSummary(
            winner=winner,
            variant=variant,
            unmet=list(dict.fromkeys([*winner.unmet, *unmet(final.variants[-1])])),
            worse=worse_metrics(final),
            history=self._history,
            rounds=rounds,
            train_items=start.job.items,
            test_items=final.job.items,
            cost=cost,
            total_cost=total(self._series.reports),
            jobs=[report.job.id for report in self._series.reports],
        )
        warnings = [*final.warnings, *self._warnings]
        return OptimizeReport(**dict(final) | {"warnings": warnings, "search": search})

    def _finalists(self, winner: dict[str, Any]) -> dict[str, Any]:
        name = WINNER if self._name != WINNER else f"{WINNER}-again"
        return {"variants": {self._name: self._target.original, name: winner}} | self._scoring.final

    def _validate(self) -> Plan:
        """Refuses what cannot work before a call is paid for, and plans a final comparison."""
        if any(model.startswith("replay/") for model in self._job.models(self._name)):
            raise InputError(
                f"variants.{self._name}: a recording does not follow instructions. "
                "Name a live model."
            )
        runner, budget = self._series.runner, self._options.budget or self._job.budget
        ceilings = {"budget": budget and budget.model_dump(exclude_none=True)}
        whole = {"dataset": self._shared["dataset"] | {"split": None}}
        plan = runner.plan(self._shared | whole | self._finalists(self._target.original) | ceilings)
        try:
            runner.plan(self._proposal_job(["?"]) | ceilings)
        except InputError as error:
            cause = str(error).removeprefix("job: ").removeprefix("variants.proposer.model: ")
            raise InputError(f"--proposer: {cause}") from None
        if plan.items < MIN_ITEMS:
            raise InputError(
                f"A search needs at least {MIN_ITEMS} items, and the dataset has {plan.items}."
            )
        has_system = any(turn["role"] == "system" for turn in plan.variants[0].first_prompt[:1])
        if has_system and self._target.field == "system" and not self._target.strategy.system:
            raise InputError(
                f"variants.{self._name}: an instruction would replace the conversations' own "
                "system turns. Give the variant prompt: '{{ input }}', for it to follow."
            )
        return plan

    def _search(self, start: Report) -> int:
        """Runs the rounds that leave enough budget for the final comparison, and counts them."""
        without = self._series.used(start.model_copy(update={"embedding": None}))
        embedding = {unit: size - without[unit] for unit, size in self._series.used(start).items()}
        costs = Costs(self._plan, self._scoring, without, embedding, start.job.items)
        for number in range(1, self._options.rounds + 1):
            try:
                self._round(number, self._affordable(costs), costs.final)
            except (OverBudget, Failed) as stop:
                if len(self._history) == 1:
                    raise
                self._warnings.append(f"The search ended before round {number} was done. {stop}")
                return number - 1
        if len(self._history) == 1:
            raise Failed(
                f"{self._proposer} proposed no usable instruction. See its replies with "
                "'runband items last', or name another model with --proposer."
            )
        return self._options.rounds

    def _affordable(self, costs: Costs) -> int:
        """How many proposals the budget has room for."""
        self._series.require(costs.of_round(1), costs.final)
        for count in range(self._options.candidates, 1, -1):
            try:
                self._series.require(costs.of_round(count), costs.final)
            except OverBudget:
                continue
            return count
        return 1

    def _round(self, number: int, count: int, reserve: Amount) -> None:
        self._log(f"Round {number} of {self._options.rounds}.")
        first = (number - 1) * self._options.candidates
        prompter = ProposalPrompter(self._job, self._scoring, self._target)
        leader = max(self._history, key=_rank)
        trials = self._series.runner.trials(leader.job, variant=leader.variant)
        prompts = prompter.prompts(self._history, trials, range(first, first + count))
        job = self._series.run(self._proposal_job(prompts), reserve).job
        seen = {tuple(one.instruction.split()) for one in self._history}
        fresh = {
            words: instruction
            for trial in self._series.runner.trials(job.id)
            if (instruction := read_proposal(trial))
            and (words := tuple(instruction.split())) not in seen
        }
        if fresh:
            named = {f"proposal-{number}.{n}": text for n, text in enumerate(fresh.values(), 1)}
            self._score(number, named, reserve)

    def _score(self, number: int, named: dict[str, str], reserve: Amount | None = None) -> Report:
        """Scores the instructions of a round, by variant name. Round 0 has the variant as it is."""
        variants = {
            name: self._target.with_instruction(text) if number else self._target.original
            for name, text in named.items()
        }
        if number and self._scoring.needs_original:
            variants = {ORIGINAL: self._target.original, **variants}
        keys = {"variants": variants} | self._scoring.training(alone=not number)
        report = self._series.run(self._scoring_job("train", keys), reserve)
        if not number:
            self._scoring.settle(report)
        self._history += [
            ScoredInstruction(
                round=number,
                instruction=named[one.name],
                score=self._scoring.score(report, one),
                accuracy=self._scoring.accuracy(one),
                unmet=unmet(one),
                job=report.job.id,
                variant=one.name,
            )
            for one in report.variants
            if one.name in named
        ]
        return report

    def _scoring_job(self, part: str, keys: dict[str, Any]) -> dict[str, Any]:
        dataset = self._shared["dataset"] | {"split": {"part": part, "train": self._train}}
        return self._shared | self._labels(part) | {"dataset": dataset} | keys

    def _proposal_job(self, prompts: Iterable[str]) -> dict[str, Any]:
        return self._labels("proposals") | {
            "dataset": {"items": [{"input": text, "target": "not scored"} for text in prompts]},
            "answer": "text",
            "seeds": self._job.seeds[:1],
            "retries": self._job.retries,
            "max_wait": self._job.max_wait,
            "cache": self._shared.get("cache", True),
            "variants": {"proposer": {"strategy": "raw", "model": self._proposer}},
        }

    def _labels(self, step: str) -> dict[str, Any]:
        ending = f" (optimize: {step})"
        name = self._job.name[: MAX_NAME_LENGTH - len(ending)] + ending
        return {"name": name, "tags": [*self._job.tags[:99], "optimize"]}


def _rank(one: ScoredInstruction) -> tuple[bool, float, int]:
    return not one.unmet, one.score, -len(one.instruction)
