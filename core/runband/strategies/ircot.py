"""`ircot`: retrieval interleaved with a chain of thought."""

import re

from runband.answers.markup import sentences
from runband.datasets import DatasetSpec
from runband.items import Problem
from runband.strategies.agent_loop import CorpusStrategy, MaxSteps
from runband.strategies.ask import Ask
from runband.strategies.base import Solution
from runband.strategies.boilerplate import content_lines, plain_text
from runband.strategies.phrases import ANSWER_RULE, reply_text, with_answer, with_notes
from runband.strategies.pool import Example
from runband.strategies.unread import Unread
from runband.tools import Tool
from runband.tools.search import Search

MAX_PASSAGES = 15
MIN_SENTENCE_LENGTH = 16
"""In characters. A shorter one is more likely "1." or "Dr.", and is joined to the next."""

_ANSWER = re.compile(
    r"answer is(?!,|(?: not|n['’]t) (?:\w+ly )?(?:in|yet|found|given|stated|mentioned|provided)\b)"
    r"|^(?:final )?answer:",
    re.IGNORECASE,
)
_ANSWER_TITLE = re.compile(r"(?:final )?answer:?\n", re.IGNORECASE)


class InterleavedRetrieval(CorpusStrategy):
    """Each new sentence of the chain is a search query, and what it finds joins the prompt."""

    corpus: DatasetSpec
    """A dataset whose inputs are the passages to search."""
    max_steps: MaxSteps = 5
    """The most sentences, after which the model must answer."""

    def wording(self, form: str) -> str:
        return (
            f"{form}\nUse the passages, and reason with one fact to a sentence. Go on from any "
            f"reasoning so far, without repeating it. Once you know, {ANSWER_RULE}"
        ).lstrip()

    def worked(self, example: Example) -> str:
        return with_answer(example.chain, example.answer)

    async def solve(self, problem: Problem, ask: Ask) -> Solution:
        search = ask.context.pool(self.corpus_pool).search
        passages: dict[str, None] = {}
        chain: list[str] = []
        for steps_left in reversed(range(self.max_steps + 1)):
            found = await ask.use(search, chain[-1] if chain else problem.input)
            passages |= dict.fromkeys([] if found.failed else found.text.split("\n"))
            with_passages = with_notes(
                problem,
                "\n- ".join(["Passages:", *(list(passages)[-MAX_PASSAGES:] or ["(none)"])]),
                "\n".join(["Reasoning so far:", *chain]) if chain else "",
                "" if steps_left else "There will be no more passages, so answer now.",
            )
            reply = await ask(self.conversation(with_passages, ask), self)
            if reply.refused or not steps_left:
                break
            sentence = _next_sentence(reply_text(reply), chain)
            if _ANSWER.search(sentence) or _ANSWER_TITLE.match(plain_text(reply.text)):
                break
            if sentence:
                chain.append(sentence)
            else:
                ask.warn(Unread.SENTENCE)
        solution = ask.read(reply, problem)
        return solution._replace(text="\n".join([*chain, solution.text]))

    def toolkit(self) -> list[Tool]:
        return [Search()]


def _next_sentence(text: str, chain: list[str]) -> str:
    """The first sentence that is new. One that ends in a colon goes on into the next."""
    text = "\n".join(line.text for line in content_lines(text))
    for earlier in chain:
        if text[: len(earlier)].replace("\n", " ") == earlier:
            text = text[len(earlier) :].lstrip()
    parts: list[str] = []
    length = -1
    for part in sentences(text):
        parts.append(part)
        length += 1 + len(part)
        if length >= MIN_SENTENCE_LENGTH and not part.endswith(":"):
            break
    return " ".join(parts)
