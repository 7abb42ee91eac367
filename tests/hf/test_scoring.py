"""Likelihoods, rewards and embeddings of tiny models, against the library on one text at a time."""

import json
from concurrent.futures import Future
from dataclasses import replace

import pytest
import torch
import transformers
from safetensors.torch import save_file

from runband.backends.hf.device import PendingCall
from runband.backends.hf.embedding import EmbeddingScorer
from runband.backends.hf.reward import RewardScorer
from runband.backends.hf.scoring import ScoringRunner
from runband.backends.kinds import HfConfig
from runband.calls import Failure
from runband.errors import InputError
from tests.hf import tiny
from tests.hf.harness import Harness, loaded, request, user

STEPS = ["Take 6.", "Times 7 is 42, olé.", "So 42."]


def scoring(purpose, first, role, texts, **settings):
    messages = [*map(user, first), *({"role": role, "content": text} for text in texts)]
    return replace(request(messages, max_tokens=0, **settings), purpose=purpose)


def run(kind, folder, asked):
    runner = ScoringRunner(kind.load(folder.name, HfConfig(kind="hf", path=folder.parent)))
    runner.accept(call := PendingCall(asked, Future()))
    while runner.busy:
        runner.advance(lambda: False)
    return call.future.result(0)


@pytest.mark.parametrize("kind", ["llama", "gemma2", "phi3", "bloom"])
def test_likelihoods_in_a_batch_are_those_of_each_text_alone(models, kind):
    harness, (model, tokenizer) = Harness(models(kind)), loaded(models(kind))
    contexts, choices = ["", "Café", "word " * 40], [" 好", " a longer one"]
    requests = [scoring("likelihood", [context], "choice", choices) for context in contexts]
    *replies, written = harness.run(*requests, request("Hello", max_tokens=2))
    assert written.usage.output_tokens
    for context, reply in zip(contexts, replies, strict=True):
        start = tokenizer(context).input_ids or [tiny.END]
        for choice, total in zip(choices, reply.output["log_likelihoods"], strict=True):
            ids = tokenizer(choice).input_ids
            logprobs = model(torch.tensor([start + ids])).logits[0, len(start) - 1 :].log_softmax(1)
            assert total == pytest.approx(logprobs[range(len(ids)), ids].sum().item(), abs=1e-3)
        assert (reply.output["tokens"], reply.usage.output_tokens) == ([4, 13], 0)


def test_a_text_over_the_context_is_never_cut(harness):
    with pytest.raises(Failure, match="context holds 512"):
        harness.run(scoring("likelihood", ["x" * 510], "choice", [" a", " bc"]))


def test_a_batch_that_runs_out_of_memory_is_split(harness):
    asked = scoring("likelihood", ["It is"], "choice", [" a", " b", " c", " d"])
    [expected] = harness.run(asked)

    def limit(_, given):
        if len(given[0]) > 1:
            raise MemoryError

    harness.model.get_input_embeddings().register_forward_pre_hook(limit)
    totals = harness.run(asked)[0].output["log_likelihoods"]
    assert totals == pytest.approx(expected.output["log_likelihoods"], abs=1e-4)


def test_verbatim_turns_go_in_with_no_template(harness):
    opened = {"role": "assistant", "content": " So", "verbatim": True}
    assert harness.ask([user("Q: 1\nA:", verbatim=True), opened]).usage.input_tokens == 10


@pytest.mark.parametrize(("labels", "pad"), [(1, tiny.END), (2, None)])
def test_a_sequence_classifier_scores_each_prefix(tmp_path, labels, pad):
    model = tiny.save_with_head(tmp_path, "Sequence", num_labels=labels, pad_token_id=pad)
    reply = run(RewardScorer, tmp_path, scoring("reward", ["Why?"], "step", STEPS))
    for count, score in enumerate(json.loads(reply.text), 1):
        text = "<user>Why?<end><assistant>" + "\n".join(STEPS[:count]) + "<end>"
        logits = model(torch.tensor([tiny.tokenizer()(text).input_ids])).logits[0].tolist()
        assert score == pytest.approx(logits[-1] - sum(logits[:-1]), abs=1e-4)
    assert count == 3
    with pytest.raises(InputError, match="trained: true"):
        loaded(tmp_path)


def test_a_token_classifier_scores_each_steps_separator(tmp_path):
    model = tiny.save_with_head(tmp_path, "Token", id2label={0: "good", 1: "bad", 2: "neutral"})
    params = {"label": "good", "step_separator": "<image>"}
    reply = run(RewardScorer, tmp_path, scoring("reward", ["Why?"], "step", STEPS, params=params))
    ids = torch.tensor(tiny.tokenizer()("Why?" + "<image>".join([*STEPS, ""])).input_ids)
    good = model(ids[None]).logits[0, ids == tiny.IMAGE].softmax(1)[:, 0]
    assert json.loads(reply.text) == pytest.approx(good.logit().tolist(), abs=1e-3)
    with pytest.raises(Failure, match=r"params.label.*good, bad, neutral"):
        run(RewardScorer, tmp_path, scoring("reward", ["Why?"], "step", STEPS))


def test_a_model_with_no_trained_head_is_no_reward_model(models):
    with pytest.raises(InputError, match="no reward model"):
        run(RewardScorer, models("llama"), None)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda t: t[0]),
        ({"pooling_mode": "lasttoken"}, lambda t: t[-1]),
        ({"pooling_mode_mean_tokens": True}, lambda t: t.mean(0)),
    ],
)
def test_embeddings_follow_the_checkpoints_modules_and_length(tmp_path, pooling, pool):
    tiny.save(tmp_path)
    files = {
        "modules.json": [
            {"type": f"st.{n}", "path": n} for n in ("Transformer", "Pooling", "Dense")
        ],
        "sentence_bert_config.json": {"max_seq_length": 9},
        "Pooling/config.json": pooling,
        "Dense/config.json": {"activation_function": "torch.nn.modules.activation.Tanh"},
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    weight = torch.randn(5, 32) / 9
    save_file({"linear.weight": weight}, tmp_path / "Dense/model.safetensors")
    reply = run(EmbeddingScorer, tmp_path, scoring("embedding", STEPS, "", []))
    model = transformers.AutoModel.from_pretrained(tmp_path)
    for text, vector in zip(STEPS, reply.output["embeddings"], strict=True):
        tokens = model(torch.tensor([tiny.tokenizer()(text).input_ids[:9]])).last_hidden_state[0]
        expected = (weight @ pool(tokens)).tanh()
        assert vector == pytest.approx((expected / expected.norm()).tolist(), abs=1e-4)
