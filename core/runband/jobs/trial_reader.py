"""Reads the trials of one project's jobs."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from runband.jobs.reader import JobReader, parse_cursor
from runband.limits import CALLS_PER_PAGE, PAGE_SIZE
from runband.models.views import Page, TrialView
from runband.report.labels import VariantLabels
from runband.report.trial_export import FlatRow, flat_row
from runband.store import jobs, sizes, studies, trial_views
from runband.store.journal import TrialKey
from runband.trials import Outcome

if TYPE_CHECKING:  # these need NumPy, which most commands do not
    from runband.store.item_search import ItemFilter
    from runband.store.pairing import Pairing


class TrialReader(JobReader):
    def item_pages(
        self,
        job_id: str,
        *,
        outcome: Outcome | str | None = None,
        variant: str | None = None,
        flipped: bool = False,
        suspect: bool = False,
        cursor: str | None = None,
        limit: int = PAGE_SIZE,
    ) -> Iterator[Page[TrialView]]:
        """Trials with their replies, from the cursor on. There is always a first page."""
        job = self.find_with_trials(job_id)
        with self.database.snapshot() as connection:
            outline = jobs.definition(connection, job.key).outline
            index, positions = variant_index(outline.names, variant), None
            if flipped:
                from runband.report.compare import flipped_positions

                name = None if index is None else outline.names[index]
                positions = sorted(flipped_positions(studies.study(connection, job), name))
            if suspect:
                found = trial_views.suspect_positions(connection, job.key, outline.trials_per_item)
                positions = found if positions is None else sorted({*found} & {*positions})
        most_calls = max(each.most_calls for each in outline.variants)
        limit = min(limit, max(1, CALLS_PER_PAGE // most_calls))
        chosen = trial_views.TrialFilter(Outcome(outcome) if outcome else None, index, positions)
        while True:
            after: TrialKey | None = None
            if cursor is not None:
                position, index, run = parse_cursor(cursor, 9, 4, 4)
                after = position, index, run
            with self.database.snapshot() as connection:
                keys = trial_views.keys_after(connection, job.key, chosen, after, limit + 1)
                shown = sizes.fitting(sizes.of_trials(connection, job.key, keys[:limit]))
                views = trial_views.views(connection, job.key, outline, shown)
            cursor = ".".join(map(str, shown[-1])) if len(keys) > len(shown) else None
            yield Page(data=list(views.values()), next=cursor)
            if cursor is None:
                return

    def trials(
        self,
        job_id: str,
        *,
        outcome: Outcome | str | None = None,
        variant: str | None = None,
        flipped: bool = False,
        suspect: bool = False,
    ) -> Iterator[TrialView]:
        for page in self.item_pages(
            job_id, outcome=outcome, variant=variant, flipped=flipped, suspect=suspect
        ):
            yield from page.data

    def found_trials(self, pairing: "Pairing", wanted: "ItemFilter") -> Iterator[TrialView]:
        """The wanted trials of every item that a search finds."""
        from runband.store.item_search import search_items, trial_keys

        job, outline = pairing.listed.job.key, pairing.listed.outline
        limit = max(1, min(PAGE_SIZE, CALLS_PER_PAGE // outline.trials_per_item))
        most_trials = max(1, CALLS_PER_PAGE // max(each.most_calls for each in outline.variants))
        start: int | None = 0
        while start is not None:
            with self.database.snapshot() as connection:
                found = search_items(connection, pairing, wanted, start, limit, math.inf)
                if not found.trials:
                    return
                keys = trial_keys(connection, pairing.listed, wanted, found.positions)
            while keys:
                with self.database.snapshot() as connection:
                    shown = sizes.fitting(sizes.of_trials(connection, job, keys[:most_trials]))
                    views = trial_views.views(connection, job, outline, shown)
                yield from views.values()
                keys = keys[len(shown) :] if shown else []  # none, once the job is deleted
            start = found.next

    def rows(
        self,
        job_id: str,
        *,
        outcome: Outcome | str | None = None,
        variant: str | None = None,
        flipped: bool = False,
        suspect: bool = False,
    ) -> Iterator[FlatRow]:
        """One flat row for each trial."""
        job_id = self.find_with_trials(job_id).id
        trials = self.trials(
            job_id, outcome=outcome, variant=variant, flipped=flipped, suspect=suspect
        )
        return self.as_rows(job_id, trials)

    def as_rows(self, job_id: str, trials: Iterable[TrialView]) -> Iterator[FlatRow]:
        """Some of a job's trials as flat rows, each with every column of the job's dataset."""
        job = self.find_with_trials(job_id)
        with self.database.snapshot() as connection:
            columns = trial_views.dataset_columns(connection, job.key, job.item_count)
        return (flat_row(trial, columns) for trial in trials)


def variant_index(names: list[str], variant: str | None) -> int | None:
    """`variant` is a name, or the label that tables give it."""
    return None if variant is None else names.index(VariantLabels(names).name_of(variant))
