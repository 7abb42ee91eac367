"""Writes the prompts that ask a model for new instructions, and reads its replies."""

import re
from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import cycle

from runband.answers.markup import strip_thinking
from runband.datasets.values import as_text
from runband.models.optimize import ScoredInstruction
from runband.models.views import TrialView
from runband.spec.job import Job
from runband.spec.metrics import ACCURACY
from runband.strategies.settings import Settings
from runband.text import to_json
from runband.trials import Outcome
from runband.workflows.optimize.instructions import InstructionField
from runband.workflows.optimize.scoring import SearchScoring

MAX_INSTRUCTION_LENGTH = 2000
MAX_INSTRUCTIONS_SHOWN = 8
MAX_CHARACTERS_SHOWN = 1500
MAX_MISTAKES = 60
MAX_CHECKS_SHOWN = 5
# Requests differ, so that replies do even at temperature 0. The shortest suits a small window.
MISTAKES_SHOWN = 2, 0, 3, 1
APPROACHES = (
    "Address what goes wrong.",
    "Keep it to one sentence.",
    "Spell out a method.",
    "Take a new approach.",
    "Combine the strengths of the best ones.",
)
IS_ADDED = "An instruction is added to each question that a model gets."
OPENS = (
    "An instruction opens each of a model's answers, as if in its own words, and the model goes on "
    "from there."
)

_WRONG = Outcome.WRONG, Outcome.NO_ANSWER, Outcome.TRUNCATED
_TAGGED = re.compile(r"<instruction>((?:(?!<instruction>).)*?)</instruction>", re.I | re.S)


class ProposalPrompter:
    """Writes the proposer's prompts about one job."""

    def __init__(self, job: Job, scoring: SearchScoring, target: InstructionField) -> None:
        self._job, self._scoring, self._system = job, scoring, target.strategy.system
        self._role = OPENS if target.field == "opening" else IS_ADDED

    def prompts(
        self, history: Sequence[ScoredInstruction], trials: Iterable[TrialView], numbers: range
    ) -> Iterator[str]:
        """One for each of `numbers`, with the best instructions and some of the leader's trials."""
        metric, system = self._scoring.metric, self._system
        mistakes = nsmallest(MAX_MISTAKES, filter(self._is_mistake, trials), key=self._score)
        best = sorted(history, key=lambda one: (not one.unmet, one.score))[-MAX_INSTRUCTIONS_SHOWN:]
        figure = metric if metric == ACCURACY else f"score on {metric}"
        for number, limit in zip(numbers, cycle(MISTAKES_SHOWN)):
            start, wanted = number * max(MISTAKES_SHOWN), min(len(mistakes), limit)
            shown = [mistakes[(start + n) % len(mistakes)] for n in range(wanted)]
            parts = [
                f"Proposal {number + 1}. {self._role}",
                f"It is always told:\n{_clipped(system)}" if system and shown else "",
                *self._checks(shown),
                f"Instructions so far, with their {figure}, from worst to best:",
                *map(_scored, best),
                *map(self._mistake, shown),
                "Write a new instruction that will score higher on other such questions. "
                f"{APPROACHES[number % len(APPROACHES)]} Do not change the form of the answer. "
                "Put it between <instruction> and </instruction>.",
            ]
            yield "\n\n".join(filter(None, parts))

    def _failed(self, trial: TrialView) -> dict[str, float]:
        """The checks that the trial lost points on. An error is not the reply's fault."""
        return {
            name: score
            for name, score in trial.scores.items()
            if name in self._job.checks and score is not None and score < 1
        }

    def _is_mistake(self, trial: TrialView) -> bool:
        lost = self._failed(trial).keys() & self._scoring.deciding
        return bool(trial.calls and (trial.outcome in _WRONG or lost))

    def _score(self, trial: TrialView) -> float:
        if self._scoring.metric in self._job.checks:
            return self._failed(trial).get(self._scoring.metric, 1)
        return trial.outcome not in _WRONG

    def _checks(self, shown: Sequence[TrialView]) -> Iterator[str]:
        """The definitions of the checks that the prompt names."""
        failed = (name for trial in shown for name in self._failed(trial))
        named = dict.fromkeys([self._scoring.metric, *self._job.require, *failed])
        for name in [each for each in named if each in self._job.checks][:MAX_CHECKS_SHOWN]:
            left_out = {"human", *Settings.model_fields}
            options = self._job.checks[name].model_dump(
                mode="json", exclude_defaults=True, exclude=left_out
            )
            yield f"Replies are checked by {name}: {_clipped(to_json(options).decode())}"

    def _mistake(self, trial: TrialView) -> str:
        first, failed = trial.calls[0], self._failed(trial)
        how = "got wrong" if self._job.answer and trial.outcome in _WRONG else "lost points on"
        asked = [turn for turn in first.messages if turn["role"] != "assistant"]
        lines = [
            f"A question that the best one {how}:\n{_clipped(asked[-1]['content'])}",
            f"The reply:\n{_clipped(first.reply or '')}",
        ]
        if trial.target is not None:
            lines.append(f"The right answer:\n{_clipped(as_text(trial.target))}")
        if failed:
            scores = ", ".join(f"{name} {score:.0%}" for name, score in failed.items())
            lines.append(f"The checks that it fell short on: {scores}")
        return "\n".join(lines)


def _scored(one: ScoredInstruction) -> str:
    unmet = f" (does not meet the limit on {', '.join(one.unmet)})" if one.unmet else ""
    return f"{one.score:.1%}{unmet}: {_clipped(one.instruction) or '(none)'}"


def read_proposal(trial: TrialView) -> str | None:
    """The instruction in a reply, or None if it has no usable one.

    Small models leave out the tags, and then a finished reply is the instruction.
    """
    call = trial.calls[0] if trial.calls else None
    if call is None or call.reply is None or call.refused:
        return None
    text = strip_thinking(call.reply)
    # An echo of the request has "and" between its tags.
    if tagged := [found for found in _TAGGED.findall(text) if found.strip() != "and"]:
        text = tagged[-1]
    elif call.cut_off:
        return None
    text = re.sub(r"(?i)</?instruction>", "", text.replace("\r", "\n")).strip()
    return text if 0 < len(text) <= MAX_INSTRUCTION_LENGTH else None


def _clipped(text: str) -> str:
    half = MAX_CHARACTERS_SHOWN // 2
    return text if len(text) <= MAX_CHARACTERS_SHOWN else f"{text[:half]} […] {text[-half:]}"
