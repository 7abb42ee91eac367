"""Compares two suites, task by task and on the mean, as one family of tests."""

from collections.abc import Iterator, Mapping

from runband.errors import InputError
from runband.models.report import JobComparison, SharedComparison, TaskComparison
from runband.report.compare import JobPair
from runband.report.comparisons import comparison_of
from runband.report.formatting import join_names
from runband.report.matchups import Family
from runband.report.sentences import by_task, task_not_compared
from runband.report.study import Study, SuiteStudy
from runband.report.suite_warnings import metric_warnings, overlap_warnings
from runband.report.task_means import ItemKeys, TaskMeans
from runband.stats.paired import SIGN_FLIP, TOLERANCE

_ITEM_COUNTS = "items_shared", "items_changed", "items_only_old", "items_only_new"


class SuitePair:
    """Two suites' tasks of the same name. Raises `InputError` if none can be compared."""

    def __init__(
        self, old: SuiteStudy, new: SuiteStudy, *, partners: Mapping[str, str] | None = None
    ) -> None:
        self._old, self._new = ({task.name: task for task in each.tasks} for each in (old, new))
        self._ids = old.id, new.id
        self.pairs: dict[str, JobPair] = {}
        """By task, for those that can be compared."""
        self.refused: dict[str, str] = {}
        """By task, why one that both suites have cannot be compared."""
        self._keys: list[ItemKeys] = []
        for name in (name for name in self._new if name in self._old):
            keys = ItemKeys(self._new[name].study)
            try:
                self.pairs[name] = JobPair(self._old[name].study, keys.study, partners=partners)
            except InputError as error:
                self.refused[name] = str(error)
            else:
                self._keys.append(keys)
        if not self.pairs:
            raise InputError(self._why_none())

    def compare(self) -> JobComparison:
        """With the new suite's weights, alpha and margin."""
        pairs, weights = list(self.pairs.values()), [self._new[name].weight for name in self.pairs]
        means = TaskMeans(weights, self._keys, [pair.items for pair in pairs])
        settings = pairs[0].new.study
        variants = [name for name in pairs[0].matchups if all(name in p.matchups for p in pairs)]
        matchups = [means.matchup([pair.matchups[name] for pair in pairs]) for name in variants]
        cells = [matchup for pair in pairs for matchup in pair.matchups.values()]
        family = Family([*cells, *matchups], settings.alpha, SIGN_FLIP)

        found = {name: pair.compare(family) for name, pair in self.pairs.items()}
        tasks = [
            TaskComparison.model_validate(dict(each) | {"name": name, "weight": weight})
            for (name, each), weight in zip(found.items(), means.strata.weights, strict=True)
        ]
        counts = {key: sum(getattr(t.comparisons[0], key) for t in tasks) for key in _ITEM_COUNTS}
        comparisons = [
            SharedComparison(
                **dict(comparison_of(each, family, means.items, settings.margin)), **counts
            )
            for each in matchups
        ]
        for each in comparisons:
            draws = {
                c.draws for task in tasks for c in task.comparisons if c.variant == each.variant
            }
            each.draws = each.draws or ("same" if "same" in draws else None)
        warnings = [
            *self._task_warnings(),
            *metric_warnings({task.name: task.comparisons[0].metric for task in tasks}),
            *overlap_warnings(list(found), means.overlaps),
            *by_task({name: each.warnings for name, each in found.items()}),
        ]
        return JobComparison(
            old=self._ids[0],
            new=self._ids[1],
            comparisons=comparisons,
            tasks=tasks,
            items_total=sum(task.items_total for task in tasks),
            variants_left_out=[name for name in settings.variant_indexes if name not in variants],
            tasks_left_out=self.refused,
            warnings=warnings,
        )

    def _task_warnings(self) -> Iterator[str]:
        dropped = [name for name in self._old if name not in self._new]
        added = [name for name in self._new if name not in self._old]
        for age, names in ("old", dropped), ("new", added):
            if names:
                yield (
                    f"Not compared, and in no mean, since only the {age} suite has these tasks: "
                    f"{join_names(names)}."
                )
        if dropped and added:
            old, new = self._old[dropped[0]].study.id, self._new[added[0]].study.id
            yield (
                f"Tasks are matched by name. If {dropped[0]} became {added[0]}, compare their "
                f"jobs: runband compare {old} {new}"
            )
        for name, why in self.refused.items():
            yield task_not_compared(name, why)
        ratios = [self._new[name].weight / self._old[name].weight for name in self.pairs]
        if max(ratios) > min(ratios) * (1 + TOLERANCE):
            yield "The tasks' weights changed. The mean uses the new suite's, on both sides."

    def _why_none(self) -> str:
        old, new = self._ids
        for name, why in self.refused.items():
            return f"No task of suites {old} and {new} can be compared. Task {name}: {why}"
        return (
            f"Suites are compared task by task, and these share no task's name: {old} has "
            f"{join_names(list(self._old))}; {new} has {join_names(list(self._new))}. Give the "
            "tasks to compare the same name."
        )


def compare_suites(
    old: Study | SuiteStudy, new: Study | SuiteStudy, *, partners: Mapping[str, str] | None = None
) -> JobComparison:
    """Compares two jobs of which at least one is a suite. Raises `InputError` unless both are."""
    if isinstance(old, SuiteStudy) and isinstance(new, SuiteStudy):
        return SuitePair(old, new, partners=partners).compare()
    suite, job = (old, new) if isinstance(old, SuiteStudy) else (new, old)
    assert isinstance(suite, SuiteStudy)
    tasks = join_names([f"{task.study.id} ({task.name})" for task in suite.tasks])
    raise InputError(
        f"Job {suite.id} is a suite and job {job.id} is not, so they cannot be compared. Compare "
        f"{job.id} with the job of one task: {tasks}."
    )
