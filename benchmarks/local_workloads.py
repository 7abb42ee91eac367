"""The prompts on which local engines are timed, from GSM8K's questions."""

from typing import NamedTuple

SHOTS, SAMPLES, TEMPERATURE = 8, 8, 0.7
STEPWISE = "\nThink step by step, and end with 'The answer is N'."


class Prompt(NamedTuple):
    messages: list[dict[str, str]]
    ids: list[int]
    reply_length: int
    """An engine writes exactly this many tokens, past any end token, so all do the same work."""


class Workload(NamedTuple):
    name: str
    prompts: list[Prompt]
    samples: int
    """Replies to each prompt."""
    temperature: float

    @property
    def tokens(self):
        return self.samples * sum(prompt.reply_length for prompt in self.prompts)


class Workloads:
    def __init__(self, rows, tokenizer, tokens, uneven):
        """Replies have `tokens` tokens or, if `uneven`, at most as many as the worked solution."""
        self._rows, self._tokenizer, self._tokens, self._uneven = rows, tokenizer, tokens, uneven

    def chains(self, items):
        """Greedy zero-shot chains of thought, which share only the chat template's opening."""
        prompts = [self._prompt([], row, STEPWISE) for row in self._rows[:items]]
        return Workload("chains", prompts, 1, 0.0)

    def voting(self, items):
        """Several samples for each question, after the same worked examples."""
        shots = []
        for row in self._rows[-SHOTS:]:
            shots.append({"role": "user", "content": row["question"]})
            shots.append({"role": "assistant", "content": row["answer"]})
        prompts = [self._prompt(shots, row) for row in self._rows[:items]]
        return Workload("voting", prompts, SAMPLES, TEMPERATURE)

    def warm_up(self):
        """A few other prompts, which also push a timed workload's out of a prompt cache."""
        prompts = [self._prompt([], row)._replace(reply_length=2) for row in self._rows[-2:]]
        return Workload("warm-up", prompts, 1, 0.0)

    def _prompt(self, shots, row, instruction=""):
        messages = [*shots, {"role": "user", "content": row["question"] + instruction}]
        ids = self._tokenizer.apply_chat_template(messages, add_generation_prompt=True).input_ids
        length = self._tokens
        if self._uneven:
            length = min(length, len(self._tokenizer(row["answer"]).input_ids))
        return Prompt(messages, ids, length)
