"""Inlines or uploads the files that a job names, so that a service can run it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from runband.errors import InputError
from runband.models.datasets import DatasetView
from runband.schema import JobSource

Upload = Callable[[Path], DatasetView]


def bundle_job(job: JobSource, upload: Upload) -> tuple[dict[str, Any], str]:
    """The job with its files read in or uploaded; and its name in messages."""
    from runband.client.function_models import name_functions, refuse_function
    from runband.datasets import DatasetSpec
    from runband.datasets.packing import pack_with_pictures
    from runband.spec.load import dataset_sections, load_job

    refuse = refuse_function("a service or a schedule runs its jobs in another")
    loaded, name = load_job(name_functions(job, refuse))
    document, upload_once = loaded.model_dump(mode="json", exclude_unset=True), cache(upload)
    for dataset in dataset_sections(document):
        if dataset.get("path") is not None and dataset.get("images"):
            with pack_with_pictures(DatasetSpec.model_validate(dataset)) as copy:
                dataset["id"] = upload(copy).id
            for key in ("path", "encoding", "columns", "rows"):  # the copy is plain JSONL
                dataset.pop(key, None)
        elif (path := dataset.pop("path", None)) is not None:
            dataset["id"] = upload_dataset(Path(path), upload_once).id
    return document, name


def bundle_schedule(schedule: Mapping[str, Any], upload: Upload) -> dict[str, Any]:
    job = schedule.get("job")
    if not isinstance(job, str | PathLike | Mapping):
        return dict(schedule)  # whoever validates it says what is wrong
    return {**schedule, "job": bundle_job(job, upload)[0]}


def upload_dataset(file: Path, upload: Upload) -> DatasetView:
    """Upload the file that a job's `dataset.path` names."""
    from runband.datasets.source import path_advice, require_file

    with suppress(OSError):  # which `require_file` reports
        if not file.exists():
            raise InputError(f"{file.name}: there is no file at {file}. {path_advice(file)}.")
    return upload(require_file(file))
