"""Where the distractor goes, and what it says."""

import gzip
import json
from random import Random

import pytest

import runband
from runband.answers.choice_options import options_of
from runband.errors import InputError
from runband.items import Problem
from runband.probes.distractor import Distractor
from runband.probes.names import person_in
from runband.probes.placement import question_start, with_sentence
from tests.jobs.test_definitions import change_definitions
from tests.project import figures, job_of, resume, sums, trials_of
from tests.strategies.conftest import install, model  # noqa: F401

CODE = "def f(x):\n    # Odd? Yes.\n    return x.y"


@pytest.mark.parametrize(
    "marked",
    [
        "Pia has 3 pens. She buys 4. ▶How many has she?",
        "▶What is 3.5 + 1.25?",
        "▶((1 + 2) * -3) =",
        "Pia has 3. ▶How many did Mr. J. Smith of St. Ives buy at 9 a.m. on Jan. 2 for $1.50?",
        "It opens at 9 a.m. ▶How long is it open?",
        "Pia bakes. ▶If she has 5 lbs. of flour, how much is left?",
        "pia has 3 pens. ▶how many has she",
        "Pia has 3. ▶How many are left?\nAnswer:",
        "Pia has 3. ▶How many are left? A:",
        "Pia has 3. ▶How many are left? Round to a whole number. Think step by step.",
        "Pia has 3. ▶How many? (Is it odd? Assume so.)\n\nCan you answer in one word?",
        "Why do cats nap? Pia has 3. ▶Calculate the total.\nThe answer is",
        "Q: ▶What is 2 + 2?\nA: Let's think step by step.",
        "Q: What is 1 + 1?\nA: 2\n\nQ: Pia has 3. ▶Her total is wanted.\nA:",
        "Context: It rains. Why? Who knows.\n**Question:** ▶Is it wet?\n**Answer:**",
        "question: ▶Is it wet?\npassage: It rains. Why? Who knows.",
        "Rocks differ. ▶Which is hard?\nOptions:\n(A) Chalk. Is it?\n(B) Granite. Surely?\nAnswer:",
        "Rocks differ. ▶Which is hard? (A) Chalk. Is it? (B) Granite",
        "Rocks differ. ▶The hardest is\nA. chalk.\nB. granite.\n\nGive only the letter.",
        "▶Do you return? Turn left. Take 2 steps.\nOptions:\n- Yes\n- No",
        "Pia picks plan A. It costs 5. Tom picks plan B. It costs 6. ▶What is the total?",
        "Facts:\n1. Cats nap.\n2. Pia is a cat.\n\n▶Does Pia nap?",
        "One story.\n\nAnother story.\n\n## ▶Which is longer?",
        "Pia has 3. ▶How many pens does\nPia have after she\nbuys 4?",
        'Pia said "Stop. Why go?" ▶Who heard "Go. Now?" from her?',
        f"Read this.\n```python\n{CODE}\n```\n▶What does f return?",
        f"Read this. ▶What does f return?\n```python\n{CODE}\n```",
        f"▶What does this return?\n\n{CODE}",
        "小明有3.5个苹果。他又买了2个。▶他现在有几个？\n答案：",
        "问题：▶3加4是多少？请只回答数字。",
        "りんごが3個あります。▶全部で何個ですか。\n答え：",
        "Ali'nin 3 elması var. ▶Kaç elması kaldı? Sadece sayıyı yaz.\nCevap:",
    ],
)
def test_it_goes_before_the_questions_last_sentence(marked):
    assert with_sentence(marked.replace("▶", ""), "Zed.") == marked.replace("▶", "Zed. ")


@pytest.mark.parametrize(
    ("text", "sentence", "expected"),
    [
        (f"import os\n\n{CODE}", "Zed.", f"Zed.\n\nimport os\n\n{CODE}"),
        (f"```\n{CODE}\n```", "Zed.", f"Zed.\n\n```\n{CODE}\n```"),
        ("Sort these: List: pear fig", "Zed.", "Zed.\nSort these: List: pear fig"),
        ("A. cat\nB. dog", "Zed.", "Zed.\nA. cat\nB. dog"),
        ("Pia has 3.How many?", "Zed.", "Pia has 3. Zed. How many?"),
        (
            "premise: It rains\nclaim: It is wet",
            "Zed.",
            "premise: It rains\nZed.\nclaim: It is wet",
        ),
        ("有3个。还有几个？", "塔有12层。", "有3个。塔有12层。还有几个？"),
    ],
)
def test_it_is_set_apart_as_the_text_needs(text, sentence, expected):
    assert with_sentence(text, sentence) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Janet’s ducks lay 16 eggs. How many does she sell?", "Janet"),
        ("On Monday, Tom gave Zoë 3 figs. How many does Zoë have?", "Zoë"),
        ("Mrs. Cruz is in Paris. What is the fare?", "Mrs. Cruz"),
        ("John fills a pool. How long does it take?", "John"),
        ("Water costs $2. Bagels cost $1. What is the total?", None),
        ("The Bakery sells 3 buns in March. Today is Sep 9. How many are left?", None),
        ("小明有3个苹果。还有几个？", None),
    ],
)
def test_a_person_is_found_by_the_words_around_the_name(text, name):
    assert person_in(text, question_start(text)) == name


def sentences(question, target="", **options):
    probe = Distractor(probe="distractor", **options)
    return {probe.sentence_for(Problem(question), Random(n), target) for n in range(30)}


def test_it_keeps_clear_of_the_problems_subject_numbers_and_pronouns():
    numbers = " ".join(map(str, range(11, 97)))
    found = sentences(f"Pia cleans the windows {numbers}. How many does she clean?", "97")
    assert found == {"A choir in another town knows 98 songs."}
    found = sentences(f"Pia paints doors {numbers}. How many does she paint?", "98", names=True)
    assert found == {"The street where Pia was born has 97 lamps."}
    assert sentences("Count the postcards, windows, scarves and songs.") == {None}


def test_with_no_name_it_is_about_no_one_in_the_problem():
    assert sentences("What is 2 + 2?", names=True) == sentences("What is 2 + 2?")
    assert sentences("What is a Morgan horse?", text="{{ name }} ran.") == {"Robin ran."}


@pytest.mark.slow
def test_on_public_problems_it_splits_no_sentence_and_no_option(shared):
    probe, named = Distractor(probe="distractor", names=True), 0
    for line in (shared / "gsm8k/test.jsonl").read_text().splitlines():
        text = json.loads(line)["question"]
        at = question_start(text)
        assert at == 0 or text[:at].rstrip()[-1] in '.!?)"”' or text[at - 1] == "\n", text
        assert "?" not in text or "?" in text[at:] or text[at:].startswith("Calculate"), text
        assert probe.sentence_for(Problem(text), Random(0))
        named += bool(person_in(text, at))
    assert named == 1004
    for path in shared.glob("bbh/*.jsonl.gz"):
        for line in gzip.decompress(path.read_bytes()).splitlines():
            text = json.loads(line)["input"]
            changed = with_sentence(text, "Zed.")
            assert options_of(Problem(changed)) == options_of(Problem(text))
            last = changed.partition("Zed. ")[2].partition("\nOptions:")[0]
            assert changed.startswith("Zed.") or last.strip().endswith("?"), text


def probed_prompts(rows, probe, **changes):
    report = runband.run(job_of(rows, model="lab/m", probes=[probe], **changes))
    _, changed, control = trials_of()[0].calls
    return report.probes[0], changed.messages, control.messages


STORY = {"question": "Pia has 3 figs. How many has she?", "goods": "figs", "a": 3, "answer": 3}
OWN = {"probe": "distractor", "text": "{{ name }}'s aunt has 9 {{ row.goods }}."}
DISTRACTED = "Pia has 3 figs. Pia's aunt has 9 figs. How many has she?"


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Q: {{ input }}\nA:", f"Q: {DISTRACTED}\nA:"),
        ("Q: {{ row.question }}\nA:", f"Q: {DISTRACTED}\nA:"),
        ("{{ input | upper }} {{ row.a }}", f"{DISTRACTED.upper()} 3"),
        ("I have {{ row.a }}. Why?\nAnswer:", "I have 3. Pia's aunt has 9 figs. Why?\nAnswer:"),
    ],
)
def test_a_template_shows_it_once_and_before_its_cue(model, prompt, expected):  # noqa: F811
    found, changed, control = probed_prompts([STORY], OWN, prompt=prompt)
    assert (found.trials, changed[-1]["content"]) == (1, expected)
    assert "aunt" not in control[-1]["content"].lower()


def test_in_a_conversation_only_the_last_user_turn_has_it(model):  # noqa: F811
    said = [("user", "Hi. Ready?"), ("assistant", "Yes."), ("user", STORY["question"])]
    messages = [{"role": role, "content": text} for role, text in said]
    row = {"messages": messages, "goods": "figs", "answer": 3}
    _, changed, control = probed_prompts([row], OWN, variants={"raw": {"strategy": "raw"}})
    assert control == messages
    assert changed == [*messages[:2], {"role": "user", "content": DISTRACTED}]


def test_a_trial_whose_prompt_leaves_it_out_is_skipped(model):  # noqa: F811
    found, *_ = probed_prompts([STORY], OWN, prompt="{{ input[:9] }}")
    assert (found.trials, found.skipped) == (0, 1)


@pytest.mark.parametrize(
    ("probe", "advice"),
    [
        ({"text": "{{ row.gods }}"}, "probes: the distractor's text: .*goods"),
        ({"text": "{{ row.answer }}"}, "probes: the distractor's text"),
        ({"text": "{{ input * 30 }}"}, "Make it one sentence"),
        ({"text": "Cats nap."}, "must hold {{ number }} or {{ name }}"),
        ({"text": "{{ number }}", "names": True}, "Write {{ name }} in it"),
        ({"position": "start"}, "before_question"),
    ],
)
def test_a_sentence_that_cannot_be_made_is_refused_before_any_call(model, probe, advice):  # noqa: F811
    with pytest.raises(InputError, match=advice):
        runband.run(job_of([STORY], model="lab/m", probes=[{"probe": "distractor", **probe}]))
    assert model.requests == []


def without_the_option(definition):
    del definition["defaults"]["probe.distractor"]["position"]
    return definition


def without_defaults(definition):
    return {key: part for key, part in definition.items() if key != "defaults"}


@pytest.mark.parametrize("stored_by", [without_the_option, without_defaults])
def test_a_job_that_was_stored_with_it_at_the_end_resumes_so(model, stored_by):  # noqa: F811
    job = job_of(sums(4), model="lab/m", probes=[{"probe": "distractor", "position": "end"}])
    paused = runband.run(job | {"budget": {"calls": 7}})
    assert paused.job.status == "paused"

    def as_stored(definition):
        del definition["experiment"]["probes"][0]["position"]
        definition["defaults"]["probe.distractor"]["position"] = "before_question"
        return stored_by(definition)

    change_definitions(as_stored)
    resumed = resume(budget={"calls": 99})
    assert len(model.requests) == 12
    assert figures(resumed)["probes"] == figures(runband.run(job))["probes"]


def test_at_the_end_it_is_the_sentence_that_stored_jobs_were_sent(model):  # noqa: F811
    probe, problem = Distractor(probe="distractor", position="end"), Problem("Sing 64 songs.")
    assert [probe.sentence_for(problem, Random(n)) for n in range(2)] == [
        "A choir in another town knows 64 songs.",
        "The lighthouse up the coast has 83 windows.",
    ]
    _, changed, _ = probed_prompts([STORY], OWN | {"position": "end"}, prompt="{{ input }}\nA:")
    assert changed[0]["content"] == f"{STORY['question']}\nA:\n\nPia's aunt has 9 figs."
