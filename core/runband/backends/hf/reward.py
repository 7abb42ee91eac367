"""A reward model's scores for the steps of a solution."""

from typing import Any, Self

import torch
import transformers
from torch import Tensor

from runband.backends.hf.loading import classifier_kind, context_of, load_as, load_config
from runband.backends.hf.scoring import Row, Scorer, check_length
from runband.backends.hf.settings import reward_params_of, source_of
from runband.backends.kinds import HfConfig
from runband.backends.scoring import answered, question_and_steps
from runband.calls import Failure, Fault, Reply, Request, Usage
from runband.errors import InputError, suggest
from runband.items import Message
from runband.text import to_json


class RewardScorer(Scorer):
    """A sequence classifier scores each prefix, and a token classifier each step's last token."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        self._by_token = classifier_kind(model.config) == "Token"
        # RoBERTa has more positions than it can use, and its tokenizer has the true limit.
        self._context = min(context_of(model), tokenizer.model_max_length)
        if not self._by_token:  # a decoder finds its last token by this one
            self.pad = getattr(self.config, "pad_token_id", None)

    @classmethod
    def load(cls, name: str, backend: HfConfig) -> Self:
        source = source_of(name, backend)
        if (kind := classifier_kind(load_config(source))) is None:
            raise InputError(
                "it is neither a sequence nor a token classifier, so it is no reward model that "
                "can run here. Remove 'trained' to prompt it, or serve it behind an http backend."
            )
        return cls(
            *load_as(getattr(transformers, f"AutoModelFor{kind}Classification"), source, backend)
        )

    def rows(self, request: Request) -> list[Row]:
        self._label(request)
        question, steps = question_and_steps(request)
        separator = reward_params_of(request.sampling).step_separator
        if self._by_token:
            rows = [self._marked(question, steps, separator)]
        else:
            rows = [self._whole(question, steps[: n + 1], separator) for n in range(len(steps))]
        check_length(len(rows[-1]), self._context)
        return rows

    def _whole(self, question: list[Message], steps: list[str], separator: str) -> Row:
        if not self.tokenizer.chat_template:
            return Row(dict(self.tokenizer(_text(question), separator.join(steps), verbose=False)))
        text = self.tokenizer.apply_chat_template(
            answered(question, steps, separator), tokenize=False
        )
        return Row({"input_ids": self._ids(text)})

    def _marked(self, question: list[Message], steps: list[str], separator: str) -> Row:
        """The parts are tokenized apart, as TRL trains such models."""
        ids, ends = self.tokenizer(_text(question), verbose=False).input_ids, []
        for step in steps:
            ids += self._ids(step) + self._ids(separator)
            ends.append(len(ids) - 1)
        return Row({"input_ids": ids}, ends)

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def forward(self, rows: list[Row], inputs: dict[str, Tensor]) -> list[Tensor]:
        logits = self.model(**inputs).logits.float()
        if not self._by_token:
            return list(logits)
        return [each[row.positions].flatten() for each, row in zip(logits, rows, strict=True)]

    def reply(self, request: Request, rows: list[Row]) -> Reply:
        """A score is the one logit, or else the log-odds of the good label."""
        flat = [logit for row in rows for logit in row.result or ()]
        logits = torch.tensor(flat).view(-1, self.model.config.num_labels)
        label = self._label(request)
        scores = logits[:, label]
        if logits.shape[1] > 1:
            scores = scores - logits[:, torch.arange(logits.shape[1]) != label].logsumexp(1)
        return Reply(to_json(scores.tolist()).decode(), Usage(len(rows[-1]), 0))

    def _label(self, request: Request) -> int:
        labels = {str(name): int(index) for index, name in self.model.config.id2label.items()}
        wanted = reward_params_of(request.sampling).label
        if wanted is None and len(labels) <= 2:
            return len(labels) - 1
        if wanted not in labels:
            hint = suggest(wanted, labels) if wanted else f"They are: {', '.join(labels)}."
            message = f"the verifier's params.label must name its label for a good solution. {hint}"
            raise Failure(Fault.FATAL, message)
        return labels[wanted]


def _text(turns: list[Message]) -> str:
    return "\n\n".join(turn["content"] for turn in turns)
