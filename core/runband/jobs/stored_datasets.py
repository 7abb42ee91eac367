"""Finds the datasets that give a stored job's items and examples again."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from runband import limits
from runband.answers import UnreadableTarget, answer_type
from runband.datasets import Dataset, DatasetSpec
from runband.datasets.spec import LAYOUT_KEYS, SOURCE_KEYS
from runband.datasets.values import DataRow
from runband.documents.loading import validate
from runband.errors import InputError
from runband.intake.human_labels import HumanLabels
from runband.intake.opening import OpenDataset, whole_row
from runband.intake.pools import DatasetOpener, read_pools
from runband.items import Item
from runband.jobs.service import JobService
from runband.spec.definition import Definition
from runband.spec.job import Experiment
from runband.spec.load import dataset_sections
from runband.store import items
from runband.store.jobs import JobRow
from runband.strategies.pool import Pool
from runband.text import digest, to_json

ID_COLUMN = "runband_id"
"""Holds the ids of rows that would not get theirs again by themselves."""
_NOT_FOR_COPIES = (*SOURCE_KEYS, *LAYOUT_KEYS, "limit", "sample", "split")


class StoredDatasets:
    """Each method raises `InputError`, with the reason, if nothing gives the same rows.

    With `may_upload`, a copy that is too large for a job's document is uploaded. With `follows`, a
    named dataset that the job gave no version is to be read at its newest, whatever that holds.
    """

    def __init__(
        self,
        service: JobService,
        job: JobRow,
        definition: Definition,
        open_dataset: DatasetOpener,
        *,
        may_upload: bool,
        follows: bool = False,
    ) -> None:
        self._uploads, self._database = service.uploads, service.database
        self._job, self._definition = job, definition
        self._open, self._may_upload, self._follows = open_dataset, may_upload, follows

    def own(self) -> dict[str, Any]:
        """The job's `dataset` as it was written, or else with the job's own copy of the rows."""
        written = self._definition.dataset
        cause = "its items are no longer those of one dataset"
        try:
            if self._still_holds(written):
                return dict(written)
            if written.get("path") and not self._definition.rescored_from:
                cause = f"{written['path']} has changed"
        except InputError as error:
            cause = f"its dataset cannot be read ({error})"
        return self.copy(cause)

    def copy(self, cause: str) -> dict[str, Any]:
        """A `dataset` of the job's own copy of its rows. `cause` says why one is needed."""
        written = self._definition.dataset
        keys = {key: value for key, value in written.items() if key not in _NOT_FOR_COPIES}
        if target := self._definition.target_column:
            keys["target"] = target
        for section in keys, keys | {"item_id": ID_COLUMN}:
            if copy := self._copy(section, cause):
                return copy
        raise InputError(f"{cause}, and its stored rows do not read as the same items.")

    def require_pools(self) -> None:
        """Examples and corpora are stored as they are shown, so they need their sources."""
        sections = list(dataset_sections(self._definition.document))
        try:
            for each in sections:
                self._uploads.stored(validate(DatasetSpec, each, ""))
            if not (paths := sorted({each["path"] for each in sections if each.get("path")})):
                return
            pools, _ = read_pools(
                self._experiment, answer_type(self._experiment.answer), self._open
            )
        except InputError as error:
            raise InputError(f"its examples or its corpus cannot be read. {error}") from None
        with self._database.reading() as connection:
            stored = items.pools(connection, self._job.key)
        if any(self._shown(pool) != self._shown(stored[name]) for name, pool in pools.items()):
            raise InputError(f"its examples or its corpus have changed, in {' or '.join(paths)}.")

    def _shown(self, pool: Pool) -> list[Any]:
        """A rescored job's examples keep their answers as the first job's type wrote them."""
        return [each[:2] if self._definition.rescored_from else each for each in pool.examples]

    def _still_holds(self, written: dict[str, Any]) -> bool:
        if not any(written.get(key) for key in ("path", "id", "name")):
            return False  # inline rows are stored only as items
        spec = validate(DatasetSpec, written, "")
        if self._uploads.stored(spec) is None:
            # An upload would leave its pictures behind.
            return not (self._may_upload and spec.images) and self._gives_the_items(spec)
        is_followed = spec.followed and self._follows
        return is_followed or not self._definition.rescored_from or self._gives_the_items(spec)

    def _copy(self, keys: dict[str, Any], cause: str) -> dict[str, Any] | None:
        """A `dataset` of the stored rows, if those keys read them as the same items."""
        rows: list[tuple[list[int], DataRow]] = []
        with TemporaryDirectory(prefix="runband-") as folder:
            path = Path(folder, f"{self._job.id}.jsonl")
            with path.open("wb") as file:
                for item in self._stored_items():
                    file.write(to_json(row := _as_row(item, keys)) + b"\n")
                    if fits := file.tell() < limits.DOCUMENT_BYTES:
                        rows.append(([*map(int, re.findall("[0-9]+", item.where))], row))
                    elif not self._may_upload:
                        raise InputError(
                            f"{cause}, and its {self._job.item_count:,} items are too large for a "
                            f"job's {limits.DOCUMENT_BYTES // limits.MIB} MiB."
                        )
            if not self._reads_back(path, keys):
                return None
            if not fits:
                return {"id": self._uploads.add(path, path.name, inspect=False).id, **keys}
        if self._definition.rounds:  # they were shuffled
            rows.sort(key=lambda each: each[0])
        return {**keys, "items": [row for _, row in rows]}

    def _reads_back(self, path: Path, keys: dict[str, Any]) -> bool:
        with suppress(InputError):
            spec = validate(DatasetSpec, {**keys, "path": path, "encoding": "utf-8"}, "")
            return self._gives_the_items(spec, partial(Dataset, file=path))
        return False

    def _gives_the_items(self, spec: DatasetSpec, opener: DatasetOpener | None = None) -> bool:
        experiment = self._experiment
        answers, human = answer_type(experiment.answer), HumanLabels(experiment).columns

        def runs(item: Item) -> bool:
            with suppress(UnreadableTarget):
                answers.target(item)
                return True
            return False

        found = OpenDataset(spec, experiment, opener or self._open, human=human).items()
        return _checksum(filter(runs, found)) == self._stored_checksum

    @cached_property
    def _experiment(self) -> Experiment:
        return self._definition.load_experiment()

    @cached_property
    def _stored_checksum(self) -> int:
        return _checksum(self._stored_items())

    def _stored_items(self) -> Iterator[Item]:
        with self._database.reading() as connection:
            yield from items.load_all(connection, self._job.key, self._definition.target_column)


def _as_row(item: Item, keys: dict[str, Any]) -> DataRow:
    ids = {ID_COLUMN: item.id} if keys.get("item_id") == ID_COLUMN else {}
    pictures = {keys["images"]: item.problem.images} if keys.get("images") else {}
    return ids | whole_row(item) | pictures


def _checksum(found: Iterable[Item]) -> int:
    """The same for the same items, in any order. Groups and slices follow from the rows."""
    total = 0
    for item in found:
        problem = item.problem
        row = {name: cell for name, cell in problem.row.items() if name != ID_COLUMN}
        asked = problem.input, problem.choices, problem.messages, problem.images, row
        total += int.from_bytes(digest([item.id, asked, item.target]))
    return total
