"""One project's named datasets, whose versions are uploads; and the dataset that a job names."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from itertools import groupby
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pydantic import BaseModel

from runband.datasets import Dataset, DatasetSpec, summarize_file
from runband.datasets.source import require_file
from runband.datasets.summary import FileRows
from runband.documents.loading import validate
from runband.errors import InputError
from runband.intake.pools import DatasetOpener
from runband.jobs.uploads import UploadStore
from runband.models.datasets import DatasetVersion, DatasetView, NamedDataset, PushedDataset
from runband.models.views import Page
from runband.schema import check_name
from runband.spec.load import dataset_sections
from runband.store import dataset_versions, uploads
from runband.store.database import IntegrityError
from runband.text import storable

AnyJob = TypeVar("AnyJob", bound=BaseModel)

NO_PATHS = (
    "a server opens no path. Upload the file to /v1/datasets and give its 'id', or send the job "
    "with 'runband run', which does that for you. A named dataset is written {name: NAME}."
)
_INLINE_ROWS: Any = {"dataset": {"items"}, "tasks": {"__all__": {"dataset": {"items"}}}}


class DatasetStore(UploadStore):
    def push(
        self,
        name: str,
        path: str | PathLike[str],
        *,
        inspect: bool = True,
        filename: str | None = None,
    ) -> PushedDataset:
        """Store the file as the name's next version, unless its newest has the same bytes."""
        check_name(name, "dataset")
        path = require_file(path)
        filename = storable(filename or path.name)
        summary = summarize_file(path, filename) if inspect else None
        view, warnings = self._add(path, filename, summary), summary.warnings if summary else []
        while True:  # until no other push has taken the number
            with self._database.snapshot() as connection:
                newest = dataset_versions.get(connection, self._project, name)
                number = dataset_versions.last_number(connection, self._project, name) + 1
            if newest and newest.id == view.id:
                return PushedDataset(**dict(newest), is_new=False, warnings=warnings)
            changes = self._changes(newest, view, path)
            version = DatasetVersion(
                **dict(view), **changes, name=name, version=number, created_at=datetime.now(UTC)
            )
            with suppress(IntegrityError), self._database.writing() as connection:
                upload = uploads.find(connection, self._project, view.id, lock=True)
                dataset_versions.add(connection, self._project, upload.key, version)
                return PushedDataset(**dict(version), is_new=True, warnings=warnings)

    def named(self, name: str | None = None) -> Page[NamedDataset]:
        """Every named dataset, or only that one."""
        with self._database.reading() as connection:
            versions = dataset_versions.search(connection, self._project, name)
            if name is not None and not versions:
                raise dataset_versions.unknown_name(connection, self._project, name)
        by_name = groupby(versions, lambda each: each.name)
        return Page(data=[NamedDataset.of(list(each)) for _, each in by_name], next=None)

    def delete_name(self, name: str) -> NamedDataset:
        """Remove a name that no schedule reads. Its files stay, as ordinary uploads."""
        (view,) = self.named(name).data
        with self._database.writing() as connection:
            self._refuse_if_scheduled(connection, "name", name)
            dataset_versions.remove(connection, self._project, name)
        return view

    def with_versions(self, job: AnyJob) -> AnyJob:
        """The job with a version for each dataset that it names. Opening refuses an unknown one."""
        if not _unversioned(job.model_dump(mode="json", exclude_unset=True, exclude=_INLINE_ROWS)):
            return job
        document = job.model_dump(mode="json", exclude_unset=True)
        with self._database.reading() as connection:
            newest_of = cache(partial(dataset_versions.get, connection, self._project))
            for dataset in _unversioned(document):
                if newest := newest_of(dataset["name"]):
                    dataset |= {"version": newest.version, "followed": True}
        return validate(type(job), document, "job")

    @contextmanager
    def opener(self, *, paths: bool) -> Iterator[DatasetOpener]:
        """A function that opens a job's datasets. Uploads become files, since readers seek."""
        with TemporaryDirectory(prefix="runband-") as folder:

            def open_dataset(spec: DatasetSpec, **needs: Any) -> Dataset:
                if spec.path is not None and not paths:
                    raise InputError(f"dataset.path: {NO_PATHS}", "dataset.path")
                if (view := self.stored(spec)) is None:
                    return Dataset(spec, **needs)
                file = self.fetch(view, Path(folder))
                return Dataset(spec, file=file, name=view.filename, **needs)

            yield open_dataset

    def stored(self, spec: DatasetSpec) -> DatasetView | None:
        """The upload or the version that a job's dataset is, if it is either."""
        key = "dataset.id" if spec.name is None else "dataset.name"
        try:
            if spec.name is None:
                return None if spec.id is None else self.find(spec.id).view
            with self._database.reading() as connection:
                find = partial(dataset_versions.get, connection, self._project, spec.name)
                if spec.version is None or (newest := find()) is None:
                    raise dataset_versions.unknown_name(connection, self._project, spec.name)
                if found := find(spec.version):
                    return found
            key = "dataset.version"
            raise InputError(
                f"'{spec.name}' has no version {spec.version}. Its newest is {newest.version}."
            )
        except InputError as error:  # the job is wrong, and not the address that it was sent to
            raise InputError(f"{key}: {error}", key) from None

    def _changes(self, old: DatasetVersion | None, new: DatasetView, path: Path) -> dict[str, Any]:
        """How many rows were added, changed and removed. None if either file's are unknown."""
        from runband.datasets.changes import RowChanges, count_changes

        if new.rows is None or (old and old.rows is None):
            return dict.fromkeys(RowChanges._fields)
        if old is None:
            return RowChanges(new.rows, 0, 0)._asdict()
        with TemporaryDirectory(prefix="runband-") as folder:
            before = FileRows(self.fetch(old, Path(folder)), old.filename)
            return count_changes(before, FileRows(path, new.filename))._asdict()


def _unversioned(document: dict[str, Any]) -> list[dict[str, Any]]:
    sections = dataset_sections(document)
    return [each for each in sections if each.get("name") and not each.get("version")]
