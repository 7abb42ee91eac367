"""Estimates a job's calls, tokens, cost and time, from a dry run of its strategies."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from runband.backends.catalog import Model
from runband.backends.prices import asked_for
from runband.calls import Usage
from runband.intake.dry_run import CallShape, DryRun, dry_run
from runband.intake.earlier_jobs import EarlierJobs
from runband.intake.embedding_plan import plan_embedding
from runband.intake.estimates import Pricing, QuotaUse, Work, estimate_work, sum_of, worst_case
from runband.intake.judge_plan import JudgePlanner
from runband.intake.likely import LikelyPlanner
from runband.intake.storing import Intake
from runband.items import Item, Problem, without_pictures
from runband.models.plan import Estimate, Plan, ProbePlan, VariantPlan
from runband.probes.base import Probe
from runband.report.formatting import join_names
from runband.spec.budget import Budget
from runband.spec.job import Experiment
from runband.spec.metrics import ACCURACY, NOT_SCORES, may_have_accuracy
from runband.spec.outline import outline_of
from runband.stats.power import detectable_difference
from runband.stats.sequential import SEQUENTIAL_ALPHA_DIVISOR
from runband.strategies.base import Strategy
from runband.strategies.generation import example_generators
from runband.strategies.similarity import largest_first

SAMPLED_ITEMS = 200


def plan(
    intake: Intake,
    checkpoint: Callable[[], None],
    earlier: EarlierJobs,
    load: QuotaUse | None = None,
    suite_tests: int | None = None,
) -> Plan:
    """`checkpoint` is called between steps, and may raise to give the plan up.

    A suite gives an empty `load` to be filled, and how many tests each comparison has in all.
    """
    items, clusters, count = _sample_items(intake, checkpoint)
    experiment, problems = intake.validator.experiment, [item.problem for item in items]
    runs = len(experiment.seeds)
    load = defaultdict(lambda: defaultdict(float)) if load is None else load
    variants, probes, reruns, examples = [], [], Counter[str](), Counter[str]()
    likely = LikelyPlanner(intake, earlier, problems, count)
    for name, strategy in experiment.resolved.items():
        works = _works(intake, strategy, problems, count * runs, checkpoint)
        examples[name] = sum(work.most for _, work in works[1:])
        variants.append(_plan_variant(intake, name, works, examples[name], load))
        variants[-1].likely = likely.variant(name)
        for probe in experiment.probes_of(name):
            trials = min(count, probe.limit or count) * runs
            probes.append(_plan_probe(intake, name, probe, works[0][1], trials, load))
            probes[-1].likely = likely.probe(name, probe)
            reruns[name] += trials * probe.reruns
    planner = JudgePlanner(intake, items, count * runs, load, checkpoint)
    judges = planner.plans(reruns, examples)
    for judge in judges:
        judge.likely = likely.judge(judge.key)
    embedding = plan_embedding(intake, problems, count, load)
    total = sum_of(experiment.name, [*variants, *probes, *judges, *filter(None, [embedding])])
    comparisons = sum(experiment.baseline_of(name) is not None for name in experiment.variants)
    alpha = experiment.alpha / (SEQUENTIAL_ALPHA_DIVISOR if experiment.stop_early else 1)
    metrics = tested_metrics(experiment)
    over_budget = () if suite_tests else budget_warnings(experiment.budget, total)
    return Plan(
        **dict(sum_of(experiment.name, [*variants, *probes])),
        items=count,
        seeds=experiment.seeds,
        trials=count * experiment.trials_per_item,
        judge_calls=sum(judge.calls for judge in judges),
        seconds_at_quota=seconds_at_quota(intake.models, load),
        metric=experiment.metric or metrics[0],
        detectable_difference=detectable_difference(
            clusters, runs, alpha, max(1, comparisons) * (suite_tests or len(metrics))
        ),
        variants=variants,
        probes=probes,
        judges=judges,
        embedding=embedding,
        total=total,
        batch=bool(experiment.batch),
        warnings=[*intake.warnings, *planner.warnings, *_warnings(intake), *over_budget],
    )


def tested_metrics(experiment: Experiment) -> list[str]:
    """The metrics that each comparison is tested on. The first is the default `metric`."""
    answer, checks = experiment.answer, experiment.checks
    named = [*filter(None, [experiment.metric]), *experiment.metrics, *experiment.require]
    names = [ACCURACY] * may_have_accuracy(answer, checks) + [*checks, *named]
    deciding = [name for name, check in checks.items() if not check.is_number]
    # Where one check decides every outcome, it and accuracy are one test.
    same = deciding if answer is None and len(deciding) == 1 else []
    return [name for name in dict.fromkeys(names) if name not in (*NOT_SCORES, *same)]


def _warnings(intake: Intake) -> Iterator[str]:
    experiment = intake.validator.experiment
    if experiment.cache:
        yield "These figures do not count on replies from the cache."
    if experiment.stop_early:
        yield "These figures are for every item. With stop_early, it may need far fewer."
    if drawn := [each.name for each in outline_of(experiment, ()).variants if each.drawn]:
        limit = (
            "With one seed, a verdict is about that one draw."
            if len(experiment.seeds) == 1
            else "So the job can detect less than its size suggests, unless it has many seeds."
        )
        yield f"Each run of {join_names(drawn)} draws its own examples. {limit}"
    if embedded := [
        n for n in experiment.variants if any(e.embedding for e in experiment.examples(n))
    ]:
        yield (
            f"A plan embeds nothing, so the first prompt of {join_names(embedded)} shows other "
            "examples than a run will pick."
        )
    yield from _tier_warnings(intake)
    unpriced = [name for name in experiment.models() if name not in intake.prices]
    if unpriced := [name for name in unpriced if intake.models[name].metered]:
        yield f"No price is known for {', '.join(unpriced)}. Set one in runband.yaml."


def budget_warnings(budget: Budget | None, total: Estimate) -> Iterator[str]:
    worst = worst_case(total)
    for unit, ceiling in budget.ceilings.items() if budget else ():
        if worst[unit] > ceiling:
            yield f"The job may pause at its budget ({unit}: {ceiling:,})."


def _tier_warnings(intake: Intake) -> Iterable[str]:
    experiment, found = intake.validator.experiment, []
    for each in (*(asker for _, asker in experiment.askers()), *experiment.judges.values()):
        tier, region = asked_for(each.params)
        price = intake.prices.get(each.model or "")
        usage = Usage(0, 0, service_tier=tier, region=region)
        if unlisted := price and price.unlisted(usage, each.params):
            found.append(
                f"{each.model} has no price for {unlisted}, so it is at standard rates here."
            )
    return dict.fromkeys(found)


def _sample_items(intake: Intake, checkpoint: Callable[[], None]) -> tuple[list[Item], int, int]:
    """The first item and a fair sample of the rest, and how many clusters and items there are."""
    items: list[Item] = []
    clusters, count, rng = set(), 0, random.Random(0)
    for count, (item, cluster, _) in enumerate(intake.validator.valid_items(), 1):
        checkpoint()
        clusters.add(cluster)
        if count <= SAMPLED_ITEMS:
            items.append(item)
        elif 0 < (slot := rng.randrange(count)) < SAMPLED_ITEMS:
            items[slot] = item
    return [items[0], *rng.sample(items[1:], len(items) - 1)], len(clusters), count


def _works(
    intake: Intake,
    strategy: Strategy,
    problems: list[Problem],
    trials: int,
    checkpoint: Callable[[], None],
) -> list[tuple[Strategy, Work]]:
    """A variant's trials, and then the writing of its examples."""
    experiment, answers = intake.validator.experiment, intake.validator.answers
    seed, runs = experiment.seeds[0], len(experiment.seeds)
    own = dry_run(strategy, problems, seed, answers, intake.pools, checkpoint)
    works = [(strategy, Work(own, trials, trials))]
    generators = example_generators(strategy, intake.pools, seed, largest_first)
    for _, unaided, pool, candidates in generators:
        rows = [pool.examples[rows[0]].problem for rows in candidates]
        attempts = runs * len(candidates), runs * sum(map(len, candidates))
        tried = dry_run(unaided, rows, seed, answers, intake.pools, checkpoint)
        works.append((unaided, Work(tried, *attempts)))
    return works


def _plan_variant(
    intake: Intake, name: str, works: list[tuple[Strategy, Work]], examples: int, load: QuotaUse
) -> VariantPlan:
    experiment, (strategy, own) = intake.validator.experiment, works[0]
    calls = sum(work.most * each.most_calls for each, work in works)
    if "answer" in experiment.judges:  # the grading of its examples is on the variant's bill
        calls += examples
    return VariantPlan(
        **dict(_estimate(intake, name, [work for _, work in works], calls, load)),
        strategy=strategy.strategy,
        model=", ".join(experiment.models(name)),
        first_prompt=[dict(turn) for turn in without_pictures(own.dry_run.first_prompt)],
    )


def _plan_probe(
    intake: Intake, variant: str, probe: Probe, own: Work, trials: int, load: QuotaUse
) -> ProbePlan:
    def longer(call: CallShape) -> CallShape:
        return call._replace(read=call.read + probe.added_characters // 4)

    least, most, unseen, worst, _ = own.dry_run
    most, worst = {longer(call): share for call, share in most.items()}, [*map(longer, worst)]
    reruns = trials * probe.reruns
    works = [
        Work(DryRun(least, most, unseen, worst, []), reruns, reruns),
        Work(DryRun({}, {}, probe.follow_ups, worst, []), 0, trials),
    ]
    calls = trials * probe.most_calls(intake.validator.experiment.resolved[variant])
    estimate = _estimate(intake, variant, works, calls, load)
    estimate.name = f"{variant}'s {probe.probe} probe"
    return ProbePlan(**dict(estimate), probe=probe.probe, variant=variant)


def _estimate(intake: Intake, name: str, works: list[Work], calls: int, load: QuotaUse) -> Estimate:
    """Estimates some work on the named variant's models."""
    priced = all(model in intake.prices for model in intake.validator.experiment.models(name))
    return estimate_work(name, works, calls, Pricing.of(intake) if priced else None, load)


def seconds_at_quota(models: Mapping[str, Model], load: QuotaUse) -> float | None:
    metered = [model for model in models.values() if model.metered]
    if not metered or not all(model.limits for model in metered):
        return None
    return max(
        60 * load[model.name][unit] / limit
        for model in metered
        for unit, limit in model.limits.items()
    )
