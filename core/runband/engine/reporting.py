"""Computes the report and the summary of a job or a suite, from a snapshot of the database."""

from collections.abc import Sequence

from runband.models.report import Report
from runband.models.summary import Summary
from runband.report.summary import summarize, summarize_suite
from runband.store import jobs, journal, studies, suites, summaries
from runband.store.database import Connection
from runband.store.jobs import JobRow


def report_of(connection: Connection, job: JobRow, tasks: Sequence[JobRow] | None = None) -> Report:
    """For a suite, `tasks` stand in for the stored rows of its tasks."""
    from runband.report.build import build_report

    if job.is_suite:
        from runband.report.suite import build_suite_report

        return build_suite_report(studies.suite(connection, job, tasks))
    return build_report(studies.study(connection, job))


def summary_of(
    connection: Connection, job: JobRow, report: Report, unstored: Sequence[Summary] = ()
) -> Summary:
    """A suite's is made with its tasks' summaries, which are stored or else in `unstored`."""
    if not job.is_suite:
        experiment = jobs.definition(connection, job.key).load_experiment()
        return summarize(report, experiment, journal.model_versions(connection, job.key))
    ids = [task.id for task in suites.tasks(connection, job.key)]
    found = summaries.of_jobs(connection, job.project, ids) | {s.job_id: s for s in unstored}
    return summarize_suite(report, {task.name: found[task.job_id] for task in report.tasks})
