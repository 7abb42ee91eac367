"""One project's uploaded files, each stored under the hash of its bytes."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from runband.datasets import DatasetSummary, summarize_file
from runband.datasets.values import DataRow
from runband.errors import ConflictError, InputError
from runband.models.datasets import DatasetView
from runband.spec.load import dataset_sections
from runband.store import dataset_versions, schedules, uploads
from runband.store.database import Connection, Database
from runband.text import storable, to_json


class UploadStore:
    def __init__(self, database: Database, project: str) -> None:
        self._database, self._project = database, project

    def add(self, path: Path, filename: str, *, inspect: bool) -> DatasetView:
        filename = storable(filename)
        return self._add(path, filename, summarize_file(path, filename) if inspect else None)

    def add_unchecked(self, path: Path, filename: str) -> DatasetView:
        """Inspects the file, and stores it even if that fails: a job may say how to read it."""
        with suppress(InputError):
            return self.add(path, filename, inspect=True)
        return self.add(path, filename, inspect=False)

    def add_rows(self, rows: Iterable[DataRow], filename: str) -> DatasetView:
        with TemporaryDirectory(prefix="runband-") as folder:
            path = Path(folder, filename)
            path.write_bytes(b"".join(to_json(row) + b"\n" for row in rows))
            return self.add(path, filename, inspect=True)

    def _add(self, path: Path, filename: str, summary: DatasetSummary | None) -> DatasetView:
        with path.open("rb") as file:
            view = DatasetView(
                id=f"d{hashlib.file_digest(file, 'sha256').hexdigest()[:32]}",
                filename=filename,
                size=file.tell(),
                rows=summary.rows if summary else None,
                columns=summary.columns if summary else None,
            )
            file.seek(0)
            uploads.add(self._database, self._project, view, file)
        return view

    def find(self, dataset_id: str) -> uploads.Upload:
        with self._database.reading() as connection:
            return uploads.find(connection, self._project, dataset_id)

    def recent(self, limit: int) -> list[tuple[DatasetView, datetime]]:
        with self._database.reading() as connection:
            found = uploads.recent(connection, self._project, limit)
        return [(view, datetime.fromtimestamp(at, UTC)) for view, at in found]

    def content(self, dataset_id: str) -> Iterator[bytes]:
        return uploads.chunks(self._database, self.find(dataset_id))

    def delete(self, dataset_id: str) -> DatasetView:
        """Remove an upload that no schedule or name needs. Jobs have copies of their items."""
        with self._database.writing() as connection:
            upload = uploads.find(connection, self._project, dataset_id, lock=True)
            self._refuse_if_scheduled(connection, "id", upload.view.id)
            for each in dataset_versions.of_upload(connection, self._project, upload.key):
                raise ConflictError(
                    f"Dataset {each.id} is version {each.version} of '{each.name}'. Delete that "
                    "name first."
                )
            uploads.remove(connection, upload.key)
        return upload.view

    def fetch(self, view: DatasetView, folder: Path) -> Path:
        path = folder / view.id
        if not path.exists():
            with path.open("wb") as file:
                file.writelines(self.content(view.id))
        return path

    def _refuse_if_scheduled(self, connection: Connection, key: str, value: str) -> None:
        for name, job in schedules.documents(connection, self._project).items():
            if any(each.get(key) == value for each in dataset_sections(job)):
                raise ConflictError(
                    f"Schedule '{name}' reads dataset {value}. Change or delete the schedule first."
                )
