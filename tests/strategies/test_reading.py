"""How a strategy's own steps are read, and what the report says of those that cannot be."""

import pytest

import runband
from runband.calls import Reply
from runband.items import Problem
from runband.strategies.actions import read_turn
from runband.strategies.boilerplate import plain_text
from runband.strategies.pool import Example, Pool
from runband.strategies.scores import read_score, read_step_scores
from runband.strategies.steps import count_steps, read_proposals, split_steps
from runband.strategies.unread import Unread
from runband.strategies.verdicts import read_verdict
from tests.project import job_of
from tests.strategies.scripted import asked, run_scripted
from tests.strategies.variants import PASSAGES, VARIANTS

POOL = [Example(Problem(passage)) for passage in PASSAGES]
TOOLS = ("search", "python", "calculator")
CONTENT = [
    "2 * 3 * 4 = 24",
    "2*3*4 = 24, and 2**3 + 4**2 = 24",
    "(1 + 2)*(3 + 5)*1",
    "2 *3* 4",
    "- 3",
    "- 3 + 5 = 2",
    "-3 + 5 = 2",
    "3.5 + 1 = 4.5",
    "12 apples are left.",
    "1932. That was the year.",
    "Call snake_case_name and __init__ with f(*args, **kwargs).",
    "x_1 + x_2 = y_1",
    "It costs $5 and $6, or $5-$6.",
    ">= 5 is needed",
    "#1 is the winner",
    "Split 12 into two parts:",
    "Here are 3 apples and 4 pears.",
    "Let's add 4 and 5.",
    "Great Britain is an island.",
    "[1, 2] is sorted",
    "工厂于1932年关闭。",
    "Верфь закрылась в 1932 году.",
]


@pytest.mark.parametrize("step", CONTENT)
def test_content_is_left_as_it_is(step):
    assert plain_text(step) == step
    assert read_proposals(step) == [step]
    assert split_steps(f"One.\n{step}\nThree.")[1] == step
    assert read_proposals(f"Sure! Here are two.\n\n1. {step}\n2. Other.") == [step, "Other."]


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! Here are three options.\n4 * 5 = 20\n6 - 4 = 2",
        "### Possible next steps\n\\[\n4 * 5 = 20\n\\]\n\\[ 6 - 4 = 2 \\]",
        "# Combining the numbers\n- **4 * 5 = 20**\n- *6 - 4 = 2*\n---\nI hope this helps!",
        "**Option 1:** `4 * 5 = 20`\n**Option 2:** $6 - 4 = 2$",
        "### Option 1\n4 * 5 = 20\n### Option 2\n6 - 4 = 2",
        "### 4 * 5 = 20\n### 6 - 4 = 2",
        "```text\n**1.** 4 * 5 = 20\n**2. 6 - 4 = 2**\n```",
        "<think>1 + 1 = 2</think>\n> 1) 4 * 5 = 20\n> 2) 6 - 4 = 2",
        "We can combine two numbers.\n\n4 * 5 = 20\n6 - 4 = 2\n\nEach leaves three.",
        "**Products:**\n- 4 * 5 = 20\n\n**Differences:**\n- 6 - 4 = 2",
        "Multiply:\n4 * 5 = 20\nSubtract:\n6 - 4 = 2",
        "Ways to begin\n=====\n4 * 5 = 20\n6 - 4 = 2",
        "Voici deux idées :\n• 4 * 5 = 20\n• 6 - 4 = 2\n\nBonne chance !",
    ],
)
def test_proposals_as_models_write_them(reply):
    assert read_proposals(reply) == ["4 * 5 = 20", "6 - 4 = 2"]


def test_what_is_set_under_a_proposal_is_part_of_it():
    reply = "1. Multiply:\n\\[\n4 * 5 = 20\n\\]\n2. Subtract.\n   - It leaves 2."
    assert read_proposals(reply) == ["Multiply: 4 * 5 = 20", "Subtract. It leaves 2."]


def test_the_head_of_a_table_is_no_proposal():
    assert read_proposals("| step |\n|---|\n| 4 * 5 = 20 |") == ["| 4 * 5 = 20 |"]


def test_a_block_of_code_keeps_its_marks():
    code = "# add\nif a:\n    - b * _c_"
    assert plain_text(f"Sure!\n```python\n{code}\n```") == code


@pytest.mark.parametrize(
    "reply",
    [
        "- Action: search[Kessock]",
        "1. **Thought:** Look.\n2. **Action:** search[Kessock]",
        "### Thought\nLook.\n### Action\nsearch[Kessock]",
        "### Action\n```\nsearch[Kessock]\n```",
        "Thought: I must look it up. Action: search[Kessock]",
        "Thought: Look. Action: search[Kessock] Observation: 1900. Action: finish[1900]",
        "Thought: Look.\nSearch[Kessock]",
        "> **Action 1: `search[Kessock]`**",
        "__Action__: **search**[**Kessock**]",
        "Action: search\\[Kessock\\]",
        "Action: search[Kessock] (see [2])\nResult: 1900",
        "- **Action:** search\n- **Action Input:** Kessock\n\nLet me know what it finds!",
        "**Action: search Kessock**",
        "Thought: I could write Action: finish[1900] now, but no.\nAction: search[Kessock]",
        "Thought: It may end with Action: finish[1900]\nAction: search[Kessock]",
        "Observation: it closed in 1900.\nAction: search[Kessock]",
        "Plan:\n1. search[the ship]\n2. calculator[1 + 1]\n\nAction: search[Kessock]",
        "Search[the ship] gave nothing.\nAction: search[Kessock]",
        "I must write Action: name[input].\nAction: search[Kessock]",
        "Thought: Look. Action: search[Kessock]\nAction: finish[1900]",
        "Search[Kessock]\nSearch[the ship]",
        "Action: I will use search[Kessock]",
    ],
)
def test_an_action_as_models_write_it(reply):
    turn = read_turn(Reply(reply), TOOLS)
    assert (turn.name, turn.input) == ("search", "Kessock")
    assert not any(invented in turn.text for invented in ("Observation", "Result"))


@pytest.mark.parametrize(
    "given",
    [
        "2 * 3 * 4",
        "- 3",
        "a[0] and b[1]",
        "`a` + `b`",
        "(0, 1]",
        "[0, 1)",
        'print("]")\nprint([1][0])',
        'print("[")\nx = [1]\nprint(x)',
        "# sum\naction: int = 2 ** 3\nif action:\n    print(__name__)",
    ],
)
def test_an_input_is_left_as_it_is(given):
    turn = read_turn(Reply(f"Action: python[{given}]\nSource: [2]"), TOOLS)
    assert (turn.input, turn.text) == (given, f"Action: python[{given}]")


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Thought: That one.\n- `click[Buy Now]`", "click[Buy Now]"),
        ("**Action:** go to shelf 1\nThat should do.", "go to shelf 1"),
        ("Action: look", "look"),
        ("Action: click\nAction Input: Buy Now", "click[Buy Now]"),
        ("Action: calculator (3 + 4) * 6", "calculator (3 + 4) * 6"),
        ("Thought: prices[0] is low.", ""),
    ],
)
def test_any_action_counts_where_the_names_are_not_known(reply, action):
    assert read_turn(Reply(reply), None).action == action


@pytest.mark.parametrize(
    "reply",
    [
        "Finish[Germany]",
        "Thought: Now I know. Finish[Germany]",
        "Action: finish[Germany]\nSource: [2]",
        "finish[Germany] Source: [2]",
        "Thought: That settles it.\nThe answer is Germany.",
        "Thought: That settles it.\n**Final Answer:** Germany",
        "The answer is Germany.",
        "Observation: 42\nAction: finish[Germany]",
        "Calculator[6 * 7] gave 42.\nAction: finish[Germany]",
        "Thought: That settles it.\nAction: None\nFinal Answer: Germany",
    ],
)
async def test_an_agent_ends_on_an_answer(reply):
    replies = ["Action: calculator[6 * 7]", reply]
    solution, context = await run_scripted({"strategy": "react"}, replies, answer="text")
    assert (solution.answer.lower(), context.warnings) == ("germany", set())


@pytest.mark.parametrize(
    "reply",
    [
        "Thought: The answer is 41.",
        "**Thought:** Hard.\nMy guess is that the answer is 41.",
        "### Thought\nThe answer is 41.",
        "I think the answer is 41.",
        "The answer is 41. But let me check that.",
        "Thought: I might finish[41] later.",
        "Thought: I multiply.\nObservation: 41\nAction: finish[41]",
        "I multiply.\n- **Observation:** 41\nThe answer is 41.",
        "Observation: 41\nFinish[41]",
    ],
)
async def test_a_guess_or_an_invented_observation_ends_nothing(reply):
    replies = ["Action: calculator[6 * 7]", reply, "Action: finish[42]"]
    solution, context = await run_scripted({"strategy": "react"}, replies)
    assert (solution.answer, context.warnings) == ("42", {Unread.ACTION})
    assert "Observation" not in context.calls[-1].messages[-2]["content"]


@pytest.mark.parametrize(
    ("said", "name"),
    [
        ("The result shows that the yard closed in 1932.", "finish"),
        ("The result shows that the yard closed in 1900.", None),
        ("The yard closed in 1932, and moved to Germany.", None),
        ("It was a foundry.", None),
    ],
)
def test_an_observation_may_be_restated_but_not_added_to(said, name):
    reply = Reply(f"**Observation:** {said}\n**Action:** finish[it]")
    assert read_turn(reply, TOOLS, "The Kessock yard closed in 1932. It built ships.").name == name


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Thought: It may be 41, but I need 3 more steps.", None),
        ("Thought: I need 3 more steps.\n42", "42"),
        ("Thought: I must answer now. The answer is 42.", "42"),
    ],
)
async def test_a_thought_in_the_last_turn_answers_only_by_stating_it(reply, answer):
    replies = ["Action: calculator[6 * 7]", reply]
    solution, context = await run_scripted({"strategy": "react", "max_steps": 1}, replies)
    assert (solution.answer, context.warnings) == (answer, set() if answer else {Unread.ACTION})


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("__Score__: `7`", 0.7),
        ("### Score\n- 7/10", 0.7),
        ("Sure!\n\n> **7**\n\nLet me know if you want 3 more.", 0.7),
        ("Score (0-10): $\\boxed{7}$", 0.7),
        ("### Evaluation\n7", 0.7),
        ("Score: 7\n\nA score of 10 would need a proof.", 0.7),
        ("It earns a score of 7.", 0.7),
        ("I would rate this step a 7/10.", 0.7),
        ("Rating: [[7]]", 0.7),
        ("Score - 7", 0.7),
        ("<score>7</score>", 0.7),
        ("That leaves 7/10", None),
        ("Numbers left:\n7", None),
        ("Score: -7", None),
        ("Score: 70%", None),
    ],
)
def test_a_score_as_models_write_it(reply, score):
    assert read_score(reply) == score


@pytest.mark.parametrize(
    "reply",
    [
        "1. **Step 1:** 7\n2. **Step 2:** 3 - it slips",
        "### Step 1\nIt adds up.\nScore: 7\n### Step 2\n3\nOverall score: 9",
        "1. 7\n2. 3 - it slips",
        "| Step | Score |\n|---|---|\n| 1 | 7 |\n| 2 | 3 |",
    ],
)
def test_the_scores_of_steps_as_models_write_them(reply):
    assert read_step_scores(reply) == {1: 0.7, 2: 0.3}


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! Here is the program:\n\nsix = 2 * 3\n\nans = six * 7\n\nI hope this helps!",
        "Certainly!\n`ans = 2 * 3 * 7`",
        "1. ```python\n   ans = 2 * 3 * 7\n   ```",
    ],
)
async def test_a_program_is_found_in_its_dressing(reply):
    solution, _ = await run_scripted({"strategy": "program"}, [reply])
    assert solution.answer == "42"


async def test_a_subquestion_without_an_answer_is_counted():
    replies = ["Action: ask[Why?]", "", "Action: finish[42]"]
    _, context = await run_scripted({"strategy": "decompose"}, replies)
    assert context.warnings == {Unread.SUB_ANSWER}


async def test_ircot_spends_no_hop_on_a_preamble_or_on_what_it_said_before():
    replies = [
        "Sure! Let's work through this step by step.\n\n1. It was built at **Kessock**.",
        "**Reasoning so far:**\n1. It was built at Kessock.\n2. The Kessock yard has closed.",
        "### Final answer\n1932",
    ]
    variant = {**VARIANTS["ircot"], "max_steps": 4}
    solution, context = await run_scripted(variant, replies, pool=POOL)
    queries = [query for _, query, _ in context.uses[1:]]
    assert queries == ["It was built at Kessock.", "The Kessock yard has closed."]
    assert solution.answer == "1932"


@pytest.mark.parametrize(
    ("opening", "query"),
    [
        ("Let me analyze the passages provided.", "It was built at Kessock."),
        ("To answer this question, I need to look at the passages.", "It was built at Kessock."),
        ("Let's find the yard that built it.", "Let's find the yard that built it."),
        ("The answer is not in the passages.", "The answer is not in the passages."),
    ],
)
async def test_ircot_goes_on_past_an_opening_remark(opening, query):
    replies = [f"{opening} It was built at Kessock.", "The answer is 1932."]
    solution, context = await run_scripted(VARIANTS["ircot"], replies, pool=POOL)
    assert (context.uses[-1][1], solution.answer) == (query, "1932")


@pytest.mark.parametrize(
    "thoughtful",
    [
        Reply("<think>One.\nTwo.\nThree.</think>The answer is 42."),
        Reply("One.\nTwo.\nThree.\n</think>\nThe answer is 42."),
        Reply("The answer is 42.", thinking="One. Two. Three."),
    ],
)
async def test_longest_counts_thinking_and_not_delimiters(thoughtful):
    replies = ["## Work\n\\[\n6 + 7\n\\]\n\\[\n13\n\\]\nThe answer is 13.", thoughtful]
    variant = {"strategy": "self_consistency", "samples": 2, "longest": 1}
    solution, _ = await run_scripted(variant, lambda call: replies[call.sample])
    assert solution.answer == "42"


def test_complex_examples_go_by_their_steps_and_not_their_dressing():
    chains = ["Sure!\n# Work\n$$\n1 + 1 = 2\n$$\n---", "One.\nTwo.\nThree."]
    pool = Pool(Example(Problem("?"))._replace(chain=chain) for chain in chains)
    assert list(pool.longest_first) == [1, 0]


@pytest.mark.parametrize("name", ["ok", "reasoning", "look_up"])
async def test_a_branch_may_have_a_name_that_looks_like_dressing(name):
    branches = {"other": {"strategy": "cot"}, name: {"strategy": "raw"}}
    replies = [f"**{name}**. Let me know if you need some other help.", "42"]
    _, context = await run_scripted({"strategy": "route", "branches": branches}, replies)
    assert (asked(context.calls[1]), context.warnings) == ("What is 6 x 7?", set())


@pytest.mark.parametrize(
    ("name", "mishap"),
    [
        ("program", Unread.CODE),
        ("react", Unread.ACTION),
        ("ircot", Unread.SENTENCE),
        ("tree", Unread.PROPOSAL),
        ("debate", Unread.AGENT),
        ("route", Unread.ROUTE),
        ("pipeline", Unread.PIPELINE_STEP),
    ],
)
async def test_a_step_that_cannot_be_read_is_counted(name, mishap):
    _, context = await run_scripted(VARIANTS[name], lambda _: "<think>Hm.</think>", pool=POOL)
    assert context.warnings == {mishap}


@pytest.mark.parametrize(("unread", "warns"), [(1, False), (3, True)])
def test_the_report_says_when_a_score_measures_format(model, monkeypatch, unread, warns):
    async def complete(self, request):
        if request.position < unread and "Reply only with its kind" in str(request.messages):
            return Reply("Hm.")
        if len(request.messages) == 1 and request.position < unread:
            return Reply("Thought: hm.")
        return Reply("agent\nAction: finish[2]")

    monkeypatch.setattr(model, "complete", complete)
    rows = [{"question": f"What is {n + 2} - {n}?", "answer": 2} for n in range(20)]
    routed = {"strategy": "route", "branches": {"agent": {"strategy": "react"}}}
    warnings = runband.run(job_of(rows, variants={"routed": routed})).warnings
    counts = f"routed ({unread} of 20)"
    assert f"In trials of {counts}, {Unread.ACTION}." in warnings
    assert f"In trials of {counts}, {Unread.ROUTE}." in warnings
    assert [counts in each for each in warnings if "measures format" in each] == [True] * warns


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit",
    [
        "*a ",
        " ",
        "\n",
        "> ",
        "`",
        "- ",
        "Sure! ",
        "Action: a[",
        "Action:\n",
        "]x",
        "not sure, ",
        "1",
    ],
)
def test_a_huge_reply_is_read(unit):
    text = f"Action: search[{unit * (50_000 // len(unit))}x"
    for reply in text, text.removeprefix("Action: search["):
        assert read_turn(Reply(reply), TOOLS).name != "finish"
        assert read_score(reply) is None
        assert not read_step_scores(reply)
        assert read_verdict(reply) != "impossible"
        assert bool(read_proposals(reply)) == bool(count_steps(reply))
