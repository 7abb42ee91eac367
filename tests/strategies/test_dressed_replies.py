"""Dressing a strategy's replies in random Markdown changes nothing that it does."""

import re
from random import Random

import pytest

from runband.calls import Reply, Token
from runband.items import Problem
from runband.strategies import boilerplate, markdown
from runband.strategies.pool import Example
from runband.strategies.registry import STRATEGIES
from tests.strategies.scripted import asked, run_scripted
from tests.strategies.variants import CORPUS, PASSAGES, VARIANTS

POOL = [Example(Problem(passage)) for passage in PASSAGES]
PREAMBLES = [
    "Sure! Here are three options.",
    "Certainly!",
    "Okay, let's work through this step by step.",
    "Of course. Here is my response:",
]
TITLES = ["### Solution", "**Reasoning:**", "# Working it out"]
SIGN_OFFS = [
    "I hope this helps!",
    "Let me know if you want 2 more.",
    "Would you like me to go on? 😊",
]
MARKERS = ["", "- ", "* ", "• ", "{n}. ", "{n}) ", "**{n}.** ", "  - "]
EMPHASES = ["{}", "**{}**", "*{}*", "__{}__", "`{}`"]
LABELS = ["{0}: {1}", "**{0}:** {1}", "**{0}**: {1}", "_{0}_: `{1}`", "{0}: **{1}**"]
DISPLAYS = ["\\[\n{}\n\\]", "$$\n{}\n$$", "\\( {} \\)", "${}$"]


def dress(text, random):
    marker, rows = random.choice(MARKERS), []
    for n, line in enumerate([] if "```" in text else text.split("\n"), 1):
        if labelled := re.fullmatch(r"([\w ]+): (.*)", line):
            forms = LABELS if marker else [*LABELS, "### {0}\n{1}"]
            line = random.choice(forms).format(*labelled.groups())
        elif not marker and re.fullmatch(r"[-\d *+=]+", line):
            line = random.choice(DISPLAYS).format(line)
        else:
            line = random.choice(EMPHASES).format(line)
        rows.append(marker.format(n=n) + line)
    body = random.choice(["\n", "\n\n"]).join(rows) or text
    if rows and random.random() < 0.2:
        body = f"```{random.choice(['', 'markdown'])}\n{body}\n```"
    if random.random() < 0.2:
        body = "\n".join(f"> {row}" for row in body.split("\n"))
    before = [["<think></think>"], PREAMBLES, TITLES]
    opening, closing = (
        [random.choice(each) for each in parts if random.random() < 0.5]
        for parts in (before, [["---", "***"], SIGN_OFFS])
    )
    return "\n\n".join([*opening, body, *closing])


CHAINS = [
    "6 + 7 = 13\nThe answer is 13.",
    "Take 6 sevens.\n2 * 3 * 7 = 42\nThat is all of them.\nThe answer is 42.",
    "6 + 7 = 13\n13 + 0 = 13\nThe answer is 13.",
]


def model(call):
    """A model whose answer is right only if every step before it was read as it was meant."""
    prompt, whole = asked(call), "\n".join(turn["content"] for turn in call.messages)
    if "Action: name[input]" in whole:
        if observed := re.match(r"Observation: (.*)", prompt):
            return f"Thought: That settles it.\nAction: finish[{observed[1]}]"
        action = "ask[What is 2*3*7?]" if "ask[...]" in whole else "calculator[2 * 3 * 7]"
        return f"Thought: The answer is 41, I guess.\nAction: {action}\nObservation: 41"
    if "Use the passages" in prompt and "Reasoning so far" not in prompt:
        return "The Kessock yard built it.\nThe answer is 1900."
    if "one to a line" in prompt:
        return "6 + 7 = 13\n-6 * -7 = 42" if "step 1" in prompt else "42 * 1 * 1 = 42\nStop there."
    if '"Step 1: N"' in prompt:
        steps = re.findall(r"^\[(\d+)\] (.*)", prompt, re.M)
        return "\n".join(f"Step {n}: {2 if '13' in step else 9}" for n, step in steps)
    if '"Score: N"' in prompt:
        if "sound" in prompt:
            return "It looked likely.\nimpossible" if "13" in prompt else "Not impossible.\nsure"
        return f"I checked it.\nScore: {2 if '13' in prompt else 9}"
    replies = {
        "Write a Python program": "```python\n# multiply\nans = 2 * 3 * 7\n```",
        "SMT-LIB": "```smt2\n(define-const answer Int (* 2 3 7))\n```",
        "its kind:": "fact",
        "What is 2*3*7?": "The answer is 42.",
    }
    return next((reply for cue, reply in replies.items() if cue in prompt), CHAINS[call.sample % 3])


CASES = {
    **{name: variant for name, variant in VARIANTS.items() if name != "likelihood"},
    "ircot": {"strategy": "ircot", "corpus": CORPUS},
    "react": {"strategy": "react"},
    "decompose": {"strategy": "decompose"},
    "tree": {"strategy": "tree", "depth": 2, "width": 2, "judge": True, "score_samples": 2},
    "longest": {"strategy": "self_consistency", "samples": 3, "longest": 1},
    "outcome verifier": {"strategy": "best_of", "samples": 3},
}
READS = re.compile(r"^Observation: .*|^\[\d+\] .*|(?<=so far:\n)(?:.+\n)+", re.M)


async def behaviour(variant, random=None):
    """The answer, the mishaps, the tools' inputs, and the steps that each call was shown."""

    def script(call):
        text = dress(model(call), random) if random else model(call)
        return Reply(text, tokens=[Token(text, -0.5, -1.5)])

    solution, context = await run_scripted(variant, script, pool=POOL)
    # A judge is shown the finished solution as it was written.
    calls = [call for call in context.calls if "steps end in" not in asked(call)]
    shown = {call.place: READS.findall(asked(call)) for call in calls}
    uses = [(place, text) for place, text, _ in context.uses]
    return solution.answer, context.warnings, uses, shown, len(context.calls)


async def changed_seeds(name, seeds):
    plain = await behaviour(CASES[name])
    assert (plain[0] in ("42", "13"), plain[1]) == (True, set())
    return [seed for seed in range(seeds) if await behaviour(CASES[name], Random(seed)) != plain]


def test_every_strategy_that_reads_a_reply_is_dressed():
    assert set(STRATEGIES.built_in) - set(CASES) <= {"likelihood"}


@pytest.mark.parametrize("name", CASES)
async def test_dressing_changes_no_outcome(name):
    assert await changed_seeds(name, 25) == []


@pytest.mark.parametrize(
    ("module", "pattern", "name"),
    [
        (boilerplate, "_PREAMBLE", "ircot"),
        (boilerplate, "_SIGN_OFF", "decompose"),
        (markdown, "_NO_CONTENT", "longest"),
        (markdown, "_MARK", "tree"),
        (markdown, "_QUOTE", "best_of"),
    ],
)
async def test_it_notices_a_reader_that_misses_one_kind(monkeypatch, module, pattern, name):
    monkeypatch.setattr(module, pattern, re.compile("(?!)"))
    assert await changed_seeds(name, 25)
