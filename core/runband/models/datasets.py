"""Datasets, as commands and routes show them."""

from datetime import datetime
from typing import Self

from pydantic import Field

from runband.models.base import View


class DatasetView(View):
    id: str = Field(description="For a job's `dataset.id`.")
    filename: str
    size: int = Field(description="In bytes.")
    rows: int | None = Field(
        description="Null with `inspect=false`, or if it needs `dataset.columns` or `dataset.rows`."
    )
    columns: list[str] | None


class DatasetVersion(DatasetView):
    name: str
    version: int
    created_at: datetime
    added: int | None = Field(
        description="Rows since the version before. The three counts are null if `rows` is, in "
        "either version."
    )
    changed: int | None
    removed: int | None


class PushedDataset(DatasetVersion):
    is_new: bool = Field(description="False if the newest version had these bytes already.")
    warnings: list[str] = Field(description="From reading the file, such as a guessed encoding.")


class NamedDataset(View):
    name: str
    version: int = Field(description="The newest.")
    rows: int | None = Field(description="Of the newest version.")
    versions: list[DatasetVersion] = Field(description="The oldest first.")

    @classmethod
    def of(cls, versions: list[DatasetVersion]) -> Self:
        newest = versions[-1]
        return cls(name=newest.name, version=newest.version, rows=newest.rows, versions=versions)
