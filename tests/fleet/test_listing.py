from contextlib import closing

import pytest
from sqlalchemy import event

from runband.jobs.reader import JobReader
from runband.store import workers
from runband.store.database import Database
from tests.store.stored import queued_job


@pytest.mark.parametrize("queues", [[], ["sim"]])
def test_a_page_of_queued_jobs_takes_no_query_for_each(project, postgres_url, queues):
    with closing(Database.on_postgres(postgres_url)) as database:
        for _ in range(3):
            queued_job(database, 1)
        with database.writing() as connection:
            workers.announce(connection, "worker", queues)
        reader, statements = JobReader(database, "default", fleet=True), []
        event.listen(database.engine, "before_cursor_execute", lambda *_: statements.append(1))
        reader.jobs(limit=1)
        for_one = len(statements)
        assert len(reader.jobs().data) == 3
        assert len(statements) == 2 * for_one
