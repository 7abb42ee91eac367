"""Mends one item's target, as a new version of the dataset that its job read."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from runband import limits
from runband.datasets import DatasetSpec
from runband.datasets.names import fold
from runband.datasets.spec import LAYOUT_KEYS, SOURCE_KEYS, as_list
from runband.documents.loading import validate
from runband.errors import ConflictError, InputError, NotFoundError
from runband.intake.rescore_request import Rescore
from runband.intake.target_editing import TargetEditor, target_text
from runband.items import Item
from runband.jobs.service import JobService
from runband.jobs.stored_datasets import StoredDatasets
from runband.models.datasets import DatasetVersion, DatasetView
from runband.models.views import JobView
from runband.schema import check_name, free_name
from runband.spec.load import dataset_sections
from runband.store import dataset_versions, items, jobs, schedules
from runband.store.database import IntegrityError
from runband.text import excerpt, to_json

MAX_FILE_BYTES = 256 * limits.MIB
"""A file is edited in memory."""


class Mended(NamedTuple):
    version: DatasetVersion
    is_new: bool
    """False if the newest version had that target already."""


class Readers(NamedTuple):
    """The names of the schedules that read a dataset."""

    following: list[str]
    pinned: list[str]
    """Those that give a version, or the upload of one."""


class TargetMender:
    """The dataset of one job. Only `mend`, `section` and `rescore` read its rows."""

    def __init__(self, service: JobService, job_id: str) -> None:
        self._service, self._uploads, self._project = service, service.uploads, service.project
        self._job = service.find_with_trials(job_id)
        with service.database.reading() as connection:
            self.definition = jobs.definition(connection, self._job.key)

    def item(self, position: int) -> Item:
        if not 0 <= position < self._job.item_count:
            raise NotFoundError(f"Job {self._job.id} has no item {position + 1:,}.")
        with self._service.database.reading() as connection:
            column = self.definition.target_column
            return items.load_at(connection, self._job.key, [position], column)[position]

    @cached_property
    def source(self) -> DatasetView | None:
        """The stored file that the job read. Without one, its own copy of the rows is used."""
        with suppress(InputError):
            return self._uploads.stored(validate(DatasetSpec, self.definition.dataset, ""))
        return None

    @property
    def refusal(self) -> str | None:
        """Why no target of this job can be mended."""
        column, choices = self.definition.target_column, self.definition.dataset.get("choices")
        if column is None:
            return "This job's items have no target."
        if fold(column) in map(fold, as_list(choices)):
            return (
                f"The column {excerpt(column)} is both the target and an option, so a new target "
                "would change the question. Mend the options in the file, and upload it again."
            )
        if self.source and self.source.size > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // limits.MIB} MiB"
            return f"The file is over {limit}. Mend it in an editor, and upload it again."
        return None

    def newest(self) -> DatasetVersion | None:
        """The version that a mend builds on. None while the rows have no name."""
        source = self.source
        with self._service.database.reading() as connection:
            if isinstance(source, DatasetVersion):
                return dataset_versions.get(connection, self._project, source.name)
            for each in dataset_versions.search(connection, self._project):
                if each.id == source.id if source else each.filename == self._copy_name:
                    return dataset_versions.get(connection, self._project, each.name)
        return None

    def suggested_name(self) -> str:
        stem = self.source.filename.partition(".")[0] if self.source else self._job.name
        return free_name(stem, {each.name for each in self._uploads.named().data}, "dataset")

    def section(self, name: str) -> dict[str, Any]:
        """The job's `dataset`, reading the newest version of that name."""
        return self._keys | {"name": name}

    def mend(self, position: int, text: str, name: str = "", replaces: str | None = None) -> Mended:
        """Store a version with that target. `name` is for rows that have none yet.

        Raises `TargetChanged` if the newest version has another target than the job, unless
        `replaces` is that target's tag.
        """
        if self.refusal:
            raise ConflictError(self.refusal)
        item = self.item(position)
        with TemporaryDirectory(prefix="runband-") as folder:
            old, new = Path(folder, "old"), Path(folder, "new")
            while True:  # until no other version has come between
                newest = self.newest()
                if newest is None:
                    check_name(name, "dataset")
                base = self._fetch(newest or self.source, old)
                spec = validate(DatasetSpec, self._keys | {"path": old}, "")
                title = f"{newest.name} v{newest.version}" if newest else base.filename
                editor = TargetEditor(self.definition, spec, base.filename, title)
                if not editor.write(item, text, replaces, new):
                    if newest:
                        return Mended(newest, is_new=False)
                    raise InputError(
                        f"The target is {excerpt(target_text(item))} already.", "target"
                    )
                with suppress(IntegrityError):
                    if version := self._add_version(newest, name, base, old, new):
                        return Mended(version, is_new=True)

    def rescore(self, version: DatasetVersion, idempotency_key: str | None) -> JobView:
        """Queue the job's replies against that version's targets."""
        keys = {key: self._keys[key] for key in (*LAYOUT_KEYS, "item_id") if key in self._keys}
        dataset = keys | {"name": version.name, "version": version.version}
        changes = validate(Rescore, {"dataset": dataset}, "")
        return self._service.rescore(self._job.id, changes, idempotency_key=idempotency_key)

    def readers(self, name: str) -> Readers:
        with self._service.database.reading() as connection:
            documents = schedules.documents(connection, self._project)
            files = {each.id for each in dataset_versions.search(connection, self._project, name)}
        found = Readers([], [])
        for schedule, document in sorted(documents.items()):
            sections = list(dataset_sections(document))
            if any(each.get("name") == name and not each.get("version") for each in sections):
                found.following.append(schedule)
            elif any(each.get("name") == name or each.get("id") in files for each in sections):
                found.pinned.append(schedule)
        return found

    @property
    def _copy_name(self) -> str:
        return f"{self._job.id}.jsonl"

    @cached_property
    def _dataset(self) -> dict[str, Any]:
        if self.source:
            return self.definition.dataset
        with self._service.opener() as open_dataset:
            stored = StoredDatasets(
                self._service, self._job, self.definition, open_dataset, may_upload=True
            )
            return stored.copy("This job's dataset is not stored")

    @property
    def _keys(self) -> dict[str, Any]:
        return {key: value for key, value in self._dataset.items() if key not in SOURCE_KEYS}

    def _fetch(self, view: DatasetView | None, path: Path) -> DatasetView:
        """Write that file, or else the job's copy of its rows."""
        if view is None and "id" in self._dataset:
            view = self._uploads.find(self._dataset["id"]).view
        with path.open("wb") as file:
            if view:
                file.writelines(self._uploads.content(view.id))
                return view
            file.writelines(to_json(row) + b"\n" for row in self._dataset["items"])
        return DatasetView(id="", filename=self._copy_name, size=0, rows=None, columns=None)

    def _add_version(
        self, newest: DatasetVersion | None, name: str, base: DatasetView, old: Path, new: Path
    ) -> DatasetVersion | None:
        """None if the name is no longer at `newest`. A new name starts with the old file."""
        name = newest.name if newest else name
        paths = [new] if newest else [old, new]
        views = [self._uploads.add_unchecked(path, base.filename) for path in paths]
        keys = [self._uploads.find(view.id).key for view in views]
        with self._service.database.writing() as connection:
            number = dataset_versions.last_number(connection, self._project, name)
            if dataset_versions.get(connection, self._project, name) == newest:
                for view, key in zip(views, keys, strict=True):
                    counts = (0, 1, 0) if view is views[-1] else (view.rows, 0, 0)
                    is_known = view.rows is not None and (newest is None or newest.rows is not None)
                    added, changed, removed = counts if is_known else (None, None, None)
                    version = DatasetVersion(
                        **dict(view),
                        name=name,
                        version=(number := number + 1),
                        created_at=datetime.now(UTC),
                        added=added,
                        changed=changed,
                        removed=removed,
                    )
                    dataset_versions.add(connection, self._project, key, version)
                return version
        if newest is None and self.newest() is None:
            raise InputError(f"Other rows are named {excerpt(name)}. Choose another name.", "name")
        return None
