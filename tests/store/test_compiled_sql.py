"""SQLite files that one process opens share their compiled SQL, and nothing else."""

from contextlib import closing

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, insert, select
from sqlalchemy.engine.interfaces import CacheStats

from runband.store.database import Database, IntegrityError


def test_a_second_file_compiles_nothing_again_and_keeps_its_own_rows(tmp_path):
    table, found = Table("numbers", MetaData(), Column("n", Integer, primary_key=True)), []
    for number in 70001, 70002:
        path = tmp_path / f"{number}.db"
        with closing(Database.in_file(path)) as database, database.writing() as connection:
            table.create(connection)
            connection.execute(insert(table).values(n=number))
            with pytest.raises(IntegrityError) as refusal:
                connection.execute(insert(table).values(n=number))
            assert str(number) not in str(refusal.value)
            assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
            result = connection.execute(select(table))
            found.append((result.context.cache_hit, result.scalars().all()))
    assert found == [(CacheStats.CACHE_MISS, [70001]), (CacheStats.CACHE_HIT, [70002])]
