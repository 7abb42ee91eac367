"""The form for a new job, its drafts, and running a job again."""

import json
import os
from contextlib import chdir
from unittest import mock

import pytest
import yaml

import runband
from runband_service.web.job_form import JobForm
from runband_service.web.new import MAX_QUICK_ITEMS
from tests.project import job_of, sums
from tests.web.dashboard import DashboardClient
from tests.web.hostile import hostile_job
from tests.web.setting_up import Setup
from tests.web.test_text import assert_inert

ROWS = "\n".join(map(json.dumps, sums(3)))


def opened(dashboard, job):
    setup = Setup(dashboard, view="yaml")
    setup.press("form", job=job if isinstance(job, str) else yaml.safe_dump(job, sort_keys=False))
    return setup


def test_the_form_keeps_and_names_what_it_has_no_field_for(dashboard):
    vote = {"strategy": "self_consistency", "of": {"strategy": "cot"}, "sweep": {"samples": [3, 5]}}
    variants = {"plain": {"strategy": "raw", "system": None}, "vote": vote}
    job = job_of(sums(3), seeds=[7, 9], variants=variants, baseline="plain", tags=["x"])
    setup = opened(dashboard, "# Mine\n" + yaml.safe_dump(job, sort_keys=False))
    kept = "seeds , variants.vote.of , variants.vote.sweep , baseline , tags"
    assert f"changed only in the YAML: {kept}" in setup.page.text
    fields = {"variants-0.name": "old", "variants-0.system": "", "seeds": "2"}
    setup.press("update", fields | {"variants-1.prompt": "Sum:\r\n{{ input }}"})
    variants = {"old": variants["plain"], "vote": vote | {"prompt": "Sum:\n{{ input }}"}}
    assert setup.job == job | {"variants": variants, "baseline": "old"}
    assert setup.hidden["job"].startswith("# Mine\n")


def test_a_mistake_is_named_at_its_field_and_stays_there(dashboard, me):
    setup = Setup(dashboard)
    setup.upload("rows.jsonl", ROWS)
    text = setup.press("plan", {"budget.usd": "5,50", "variants-0.name": "prompt-b"})
    (faulty,) = (each for each in setup.page.all("input") if "aria-invalid" in each)
    assert (faulty["name"], faulty["value"]) == ("budget.usd", "5,50")
    assert "Two variants cannot both be called" in text
    assert list(setup.job["variants"]) == ["prompt-a", "prompt-b"]


def test_only_the_job_that_was_planned_starts(dashboard, me):
    setup = Setup(dashboard)
    setup.upload("rows.jsonl", ROWS)
    assert "sim/water is the simulator" in setup.press("plan")
    assert "changed since its plan" in setup.press("start", model="lab/acc-90")
    assert "is the simulator" not in setup.page.text
    assert me.jobs().data == []
    assert setup.press("start") == setup.press("start") == me.jobs().data[0].id


def test_only_models_that_the_service_would_take_are_offered(site, dashboard):
    page = Setup(dashboard).page
    offered = {each["value"] for each in page.all("option") if "/" in each["value"]}
    backends = yaml.safe_load((site.folder / "runband.yaml").read_text())["backends"]
    priced = {f"{name}/{model}" for name, each in backends.items() for model in each["prices"]}
    assert offered == {"sim/water", *priced}
    assert "openai" not in page.text


def test_rows_with_no_target_are_scored_by_checks(dashboard, me):
    setup = Setup(dashboard)
    setup.upload("tickets.csv", "Who;Ticket\r\nAnn;A pipe has burst.\r\nBo;My bill is wrong.\r\n")
    assert "Nothing scores the replies" in setup.press("plan")
    setup.press("add-check", {"check-type": "contains"})
    setup.press("plan", {"checks-0.value": "refund", "checks-0.negate": "True"})
    assert me.wait(setup.press("start")).variants[0].accuracy == 1


def test_a_column_is_named_in_a_prompt_as_the_file_names_it(dashboard, me):
    setup = Setup(dashboard)
    prompt = '{{Ticket ID}}: {{ customer_message }} {{"n": 1}} {{ input }}'
    own = "{% for team in [1] %}{{ team }}{% endfor %} {{ Customer message }}"
    setup.press("update", {"variants-0.prompt": prompt, "variants-1.prompt": own})
    setup.upload("rows.csv", "Ticket ID,Customer message,team,answer\nT7,A leak,x,pipes\n")
    setup.press("plan", model="lab/acc-90")
    job = me.wait(setup.press("start")).job
    sent = [me.items(job.id, variant=f"prompt-{each}").data[0].calls[0] for each in "ab"]
    texts = [call.messages[-1]["content"] for call in sent]
    assert texts == ['T7: A leak {{"n": 1}} A leak', "1 A leak"]


def test_the_form_says_what_a_prompt_does_not_use(dashboard):
    setup = Setup(dashboard)
    text = setup.upload("rows.csv", "question,A,B,C,answer\nWhich?,x,y,z,B\n")
    notes = "choices are not sent", "Each prompt below has its own model"
    assert not any(note in text for note in notes)
    models = {f"variants-{index}.model": "lab/acc-90" for index in (0, 1)}
    text = setup.press("update", models | {"variants-0.prompt": "Pick: {{ input }}"})
    assert all(note in text for note in notes)
    advised = text[text.index("{% for") : text.index("{% endfor %}")] + "{% endfor %}"
    text = setup.press("update", {"variants-0.prompt": "Pick: {{ input }} " + advised})
    assert "Pick: Which? (A) x (B) y (C) z" in text


def test_a_draft_is_its_projects_and_is_no_dataset(site, dashboard, me):
    setup = Setup(dashboard)
    setup.press("update", name="private")
    draft = setup.hidden["draft"]
    with site.member() as outsider:
        DashboardClient(site, outsider.key).read("/new", 404, draft=draft)
    assert me.ask("GET", f"/v1/datasets/{draft}").status == 404
    assert "earlier dataset" not in Setup(dashboard).page.text


@pytest.mark.parametrize(
    "text",
    [
        *("[1]", "variants: [a]", "variants: {a: 1}", "tasks: 1"),
        "dataset: [1]\nbudget: 3\nanswer: [x]",
        "dataset: {items: [{q: a}], input: {a: b}}\nvariants: {a: {}}\nchecks: {b: {type: [1]}}",
    ],
)
def test_a_job_of_the_wrong_shape_is_refused_in_place(dashboard, text):
    setup = opened(dashboard, text)
    setup.press("plan", {} if "job" in setup.hidden else {"job": text})
    assert any(each.get("id") == "job-error" for each in setup.page.all("p"))


def test_hostile_text_is_inert_and_runs_again_unchanged(dashboard, me):
    job = me.run(hostile_job()).job
    assert_inert(dashboard.get(f"/jobs/{job.id}/definition").data.decode())
    draft = dashboard.get("/new", **{"from": job.id}).headers["Location"]
    assert_inert(dashboard.get(draft).data.decode())
    again = me.wait(Setup(dashboard, **{"from": job.id}).press("start")).job
    assert me.definition(again.id)["variants"] == me.definition(job.id)["variants"]


def test_a_large_job_says_that_its_items_are_read_first(dashboard, me):
    job = me.submit(job_of(sums(MAX_QUICK_ITEMS + 1), budget={"calls": 1}))
    page = dashboard.read("/new", **{"from": job.id})
    assert "Its 5,001 items are read first" in page.text
    assert f"/new?from={job.id}&full=1" in page.links()
    assert "id" in Setup(dashboard, **{"from": job.id}, full=1).job["dataset"]


def test_a_suite_and_its_task_run_again(site, dashboard, me):
    tasks = {name: {"dataset": {"items": sums(n)}} for name, n in {"a": 2, "b": 3}.items()}
    suite = job_of([], tasks=tasks)
    del suite["dataset"]
    job = me.job(me.run(suite).job.id)
    assert "3 items" in Setup(dashboard, **{"from": job.tasks[1].job_id}).press("plan")
    setup = Setup(dashboard, **{"from": job.id})
    assert "2 tasks, 5 items" in setup.press("plan")
    setup.upload("rows.jsonl", ROWS, slot="tasks.a.dataset")
    assert "2 tasks, 6 items" in setup.press("plan")
    with site.member("read", me.project) as reader:
        text = DashboardClient(site, reader.key).read(f"/jobs/{job.id}/definition").text
    assert "tasks: a:" in text
    assert "Run again" not in text


@pytest.mark.slow
def test_a_commands_job_runs_again_without_its_files(checked, tmp_path):
    for name, rows in {"rows": sums(3), "shots": sums(2, 50)}.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    examples = {"dataset": str(tmp_path / "shots.jsonl"), "count": 1}
    variants = {"shown": {"strategy": "direct", "examples": examples}}
    job = job_of([], dataset=str(tmp_path / "rows.jsonl"), model="sim/water", variants=variants)
    plain = {name: value for name, value in os.environ.items() if not name.startswith("RUNBAND_")}
    with chdir(checked.service.folder), mock.patch.dict(os.environ, plain, clear=True):
        job_id = runband.run(job | {"track": False}).job.id
    try:
        setup = Setup(DashboardClient(checked.service), **{"from": job_id})
        assert "shots.jsonl, a file on the machine that ran the job" in setup.page.text
        setup.upload(
            "shots.jsonl", ROWS.replace("+", "plus"), slot="variants.shown.examples.dataset"
        )
        assert "3 items" in setup.press("plan")
    finally:
        checked.delete(job_id)


@pytest.mark.parametrize(
    ("sent", "action", "expected"),
    [
        ({"checks-0.name": ["overlap"]}, "", {"metric": "overlap", "require": {"overlap": 0.5}}),
        ({}, "remove-checks-0", {"require": {}}),
    ],
)
def test_tasks_follow_a_check_of_the_suite_unless_they_have_their_own(sent, action, expected):
    uses = {"metric": "words", "require": {"words": 0.5}}
    own = uses | {"checks": {"words": "exact_match"}}
    suite = {"checks": {"words": "f1"}, "tasks": {"inherits": dict(uses), "own": dict(own)}}
    assert JobForm(suite).update(sent, action) == []
    assert suite["tasks"] == {"inherits": expected, "own": own}
