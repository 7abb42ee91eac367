"""Adds the plans of a suite's tasks up to the suite's."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import hypot

from runband.backends.catalog import Model
from runband.intake.earlier_jobs import EarlierJobs
from runband.intake.estimates import QuotaUse, sum_of
from runband.intake.plan import budget_warnings, plan, seconds_at_quota, tested_metrics
from runband.intake.storing import Intake
from runband.models.plan import Plan, TaskPlan, VariantPlan
from runband.report.formatting import MEAN_SCORE
from runband.report.sentences import by_task
from runband.spec.suite import Suite


class SuitePlanner:
    """Plans one task at a time, so that only one's datasets are open."""

    def __init__(self, suite: Suite, checkpoint: Callable[[], None]) -> None:
        self._suite, self._checkpoint = suite, checkpoint
        self._tasks: list[TaskPlan] = []
        self._models: dict[str, Model] = {}
        self._load: QuotaUse = defaultdict(lambda: defaultdict(float))
        # One family: each task's metrics, and the means of those that all tasks have.
        metrics = [tested_metrics(job) for job in suite.jobs.values()]
        shared = set(metrics[0]).intersection(*metrics)
        self._tests = sum(map(len, metrics)) + max(1, len(shared))

    def add(self, name: str, intake: Intake, earlier: EarlierJobs) -> None:
        load: QuotaUse = defaultdict(lambda: defaultdict(float))
        own = dict(plan(intake, self._checkpoint, earlier, load, self._tests))
        self._tasks.append(TaskPlan(**own | {"name": name}, weight=self._suite.tasks[name].weight))
        self._models |= intake.models
        for model, units in load.items():
            for unit, amount in units.items():
                self._load[model][unit] += amount

    def plan(self, warnings: Iterable[str]) -> Plan:
        suite, tasks = self._suite, self._tasks
        total = sum_of(suite.name, [task.total or task for task in tasks])
        embeddings = [task.embedding for task in tasks if task.embedding]
        metrics = {task.metric for task in tasks}
        of_tasks = by_task({task.name: task.warnings for task in tasks})
        return Plan(
            **dict(sum_of(suite.name, tasks)),
            items=sum(task.items for task in tasks),
            seeds=suite.seeds,
            trials=sum(task.trials for task in tasks),
            judge_calls=sum(task.judge_calls for task in tasks),
            seconds_at_quota=seconds_at_quota(self._models, self._load),
            metric=metrics.pop() if len(metrics) == 1 else MEAN_SCORE,
            detectable_difference=_detectable_in_mean(tasks),
            variants=[
                VariantPlan(**dict(parts[0]) | dict(sum_of(parts[0].name, parts)))
                for parts in zip(*(task.variants for task in tasks), strict=True)
            ],
            probes=[
                each.model_copy(update={"name": f"{task.name}: {each.name}"})
                for task in tasks
                for each in task.probes
            ],
            judges=[
                each.model_copy(
                    update={
                        "name": f"{task.name}: {each.name}",
                        "key": f"tasks.{task.name}.{each.key}",
                    }
                )
                for task in tasks
                for each in task.judges
            ],
            embedding=sum_of("embedding", embeddings) if embeddings else None,
            total=total,
            batch=bool(suite.batch),
            warnings=[*warnings, *of_tasks, *budget_warnings(suite.budget, total)],
            tasks=tasks,
        )


def _detectable_in_mean(tasks: list[TaskPlan]) -> float | None:
    """Tasks are independent, so their errors add in squares. None if a task's is not known."""
    parts = [t.weight * t.detectable_difference for t in tasks if t.detectable_difference]
    return hypot(*parts) / sum(t.weight for t in tasks) if len(parts) == len(tasks) else None
