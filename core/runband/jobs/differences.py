"""What was set up differently in two jobs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from runband.jobs.reader import JobReader
from runband.report.trial_export import as_text
from runband.store import jobs, suites
from runband.store.database import Connection
from runband.store.jobs import JobRow

_NO_BEARING_ON_RESULTS = "name", "tags", "track", "budget"


class SettingChange(NamedTuple):
    setting: str
    """A dotted key of the job, or of its `variants` if there are any."""
    old: str | None
    """None if it was not set."""
    new: str | None
    variants: list[str]
    """Those of the new job that differ from their partners in this way."""


def differences(
    service: JobReader, old: JobRow, new: JobRow, partners: Mapping[str, str]
) -> list[SettingChange]:
    """`partners` gives, for variants of the new job, those of the old to compare them with."""
    with service.database.reading() as connection:
        before, after = _settings(connection, old), _settings(connection, new)
    was, now = before.pop("variants"), after.pop("variants")
    found = [SettingChange(*change, []) for change in _changes(before, after)]
    if {*was} != {*now}:
        found.append(SettingChange("variants", "\n".join(was), "\n".join(now), []))
    versions = {
        (job_id, each.name): ", ".join(each.model_versions)
        for job_id, summary in service.summaries([old.id, new.id]).items()
        for each in summary.variants
    }
    variants = defaultdict(list)
    for name, partner in partners.items():
        own = {*was[partner], *now[name]}
        inherited = [{key: job[key] for key in own if key in job} for job in (before, after)]
        changes = [*_changes(inherited[0] | was[partner], inherited[1] | now[name])]
        answered = versions.get((old.id, partner)), versions.get((new.id, name))
        if all(answered) and answered[0] != answered[1]:
            changes.append(("the model that answered", *answered))
        for change in changes:
            variants[change].append(name)
    return found + [SettingChange(*change, names) for change, names in variants.items()]


def _settings(connection: Connection, job: JobRow) -> dict[str, Any]:
    if job.is_suite:
        written = suites.document(connection, job.key)
    else:
        definition = jobs.definition(connection, job.key)
        written = {"dataset": definition.dataset} | definition.document
    return {key: value for key, value in written.items() if key not in _NO_BEARING_ON_RESULTS}


def _changes(old: Any, new: Any) -> Iterator[tuple[str, str | None, str | None]]:
    before, after = dict(_flattened(old)), dict(_flattened(new))
    for key in after | before:
        if before.get(key) != after.get(key):
            yield key, before.get(key), after.get(key)


def _flattened(value: Any, *path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flattened(each, *path, key)
    elif value is not None:
        yield ".".join(path), as_text(value)
