"""`runband init --template support`."""

import pytest


@pytest.mark.slow
def test_the_support_job_runs_from_another_folder_and_corrects_its_judge(project):
    project.runband("init", "--template", "support", "my bot")
    report = project.json("run", "my bot/job.yaml")
    assert (report["metric"], report["comparisons"][0]["verdict"]) == ("helpful", "better")
    for variant in report["variants"]:
        assert variant["meets_requirements"]
        assert not any(each["errors"] for each in variant["metrics"])
    grounded = next(m for m in report["variants"][0]["metrics"] if m["name"] == "grounded")
    assert grounded["human"]["labelled"] == 40
    assert grounded["human"]["corrected"]["value"] < grounded["value"]


def test_a_template_overwrites_nothing(project):
    mine = project.write("grounded.txt", "mine")
    assert "already exists" in project.runband("init", "--template", "support", status=2).stderr
    assert mine.read_text() == "mine"
    assert not (project.folder / "job.yaml").exists()


def test_an_unknown_template_is_refused_with_the_known_ones(project):
    assert "Use one of: support" in project.runband("init", "--template", "x", status=2).stderr
