"""From a conversation to tokens, and from tokens to a reply."""

from concurrent.futures import Future

import pytest
import torch
from PIL import Image

from runband.backends.hf.codec import ChatCodec, EncodedPrompt
from runband.backends.hf.device import PendingCall
from runband.backends.hf.sequence import Decoding, ModelInfo, TokenSequence
from runband.calls import Failure, Fault
from tests.hf import tiny
from tests.hf.harness import Harness, loaded, request, user
from tests.hf.tiny import picture


def said(text):
    return {"role": "assistant", "content": text}


def prompt_text(messages, template=tiny.TEMPLATE, **variables):
    codec = ChatCodec(tiny.tokenizer(template))
    return codec.tokenizer.decode(codec.encode(messages, variables).ids)


def reply_of(pieces, logprobs=True, max_tokens=99, **settings):
    """The reply of a model that writes these tokens, each some bytes, and then ends."""

    def decode(ids):
        return b"".join(pieces[at] for at in ids).decode(errors="replace")

    call = PendingCall(request("", logprobs=logprobs, **settings), Future())
    model_info = ModelInfo(decode, frozenset({len(pieces)}), "")
    sequence = TokenSequence(call, EncodedPrompt((0,), False), Decoding(), max_tokens, model_info)
    while not sequence.done:
        sequence.add(len(sequence.written), (-1.0, -2.0) if logprobs else None)
    return call.future.result()


def refusal(harness, prompt, **settings):
    with pytest.raises(Failure) as caught:
        harness.ask(prompt, **settings)
    return caught.value.fault, caught.value.message


def test_the_chat_template_frames_the_turns():
    assert prompt_text([user("a\ud83d")]) == "<user>a\ufffd<end><assistant>"
    assert prompt_text([user("a")], terse=True) == "<user>a<end><assistant>In short:"


def test_a_last_turn_of_the_assistant_is_continued():
    assert prompt_text([user("a"), said("It is")]) == "<user>a<end><assistant>It is"
    assert prompt_text([user("a"), said("")]) == "<user>a<end><assistant>"


def test_a_base_model_gets_the_text_alone():
    assert prompt_text([user("Q: a\nA:")], None) == "Q: a\nA:"
    assert prompt_text([user("a"), said("b"), user("c")], None) == "a\n\nb\n\nc"


@pytest.mark.parametrize("logprobs", [True, False])
@pytest.mark.parametrize(
    ("stop", "text", "tokens"),
    [
        (None, "a é😀 b\n\nQ: c", 9),
        (["\n\nQ"], "a é😀 b", 7),
        (["😀"], "a é", 5),
        (["Q:", "\nQ"], "a é😀 b\n", 7),
        (["a"], "", 1),
    ],
)
def test_a_reply_ends_before_its_stop_string(stop, text, tokens, logprobs):
    pieces = [b"a", b" \xc3", b"\xa9", b"\xf0\x9f", b"\x98\x80", b" b\n", b"\nQ:", b" c"]
    reply = reply_of(pieces, logprobs, stop=stop)
    assert (reply.text, reply.usage.output_tokens, reply.cut_off) == (text, tokens, False)
    assert not logprobs or "".join(token.text for token in reply.tokens) == text


def test_a_reply_cut_inside_a_character_is_still_text():
    reply = reply_of([b"a", b"\xf0\x9f", b"\x98\x80"], max_tokens=2)
    assert (reply.text, reply.cut_off) == ("a\ufffd", True)
    assert [token.text for token in reply.tokens] == ["a", "\ufffd"]


def test_a_prompt_is_never_cut_and_a_reply_stops_at_the_end_of_the_context(models):
    harness = Harness(models("gpt2"))
    room = tiny.CONTEXT - len("<user>.<assistant>")
    reply = harness.ask("x" * (room - 3), max_tokens=2048)
    assert (*reply.usage[:2], reply.cut_off) == (tiny.CONTEXT - 3, 3, True)
    fault, message = refusal(harness, "x" * room)
    assert fault is Fault.PERMANENT
    assert "has 512 tokens, and the model's context holds 512" in message


def test_what_a_model_cannot_take_is_refused(harness, models):
    fault, message = refusal(harness, [user("What?", images=[picture("red")])])
    assert fault is Fault.FATAL and "takes no pictures" in message
    fault, message = refusal(harness, "Hi", params={"chat_template_kwargs": {"ters": True}})
    assert fault is Fault.FATAL and "chat_template_kwargs.ters" in message
    fault, message = refusal(harness, [{"role": "tool", "content": "4"}])
    assert fault is Fault.PERMANENT and "No tools here" in message
    assert refusal(harness, "Hi", first_token=tiny.VOCABULARY)[0] is Fault.PERMANENT
    assert "empty" in refusal(Harness(models("base", "llama", template=None)), "")[1]


def test_a_vision_model_sees_its_pictures_as_in_generate(models):
    harness = Harness(models("vision"))
    assert harness.runner.optimizations.paged
    asked = [request([user("What?", images=[picture(colour)])]) for colour in ("red", "blue")]
    red, words, blue = harness.run(asked[0], request("What?"), asked[1])
    assert len({red.text, words.text, blue.text}) == 3

    model, processor = loaded(models("vision"))
    inputs = processor(
        text="<user><image>What?<end><assistant>",
        images=Image.new("RGB", (20, 30), "red"),
        return_tensors="pt",
    ).to(model.device)
    written = model.generate(**inputs, max_new_tokens=12)[0, red.usage.input_tokens :]
    assert red.text == processor.decode(written, skip_special_tokens=True)

    def run_out_once(*_):
        if len(harness.steps) == 5:
            raise torch.OutOfMemoryError

    harness.steps.clear()
    harness.model.get_output_embeddings().register_forward_pre_hook(run_out_once)
    assert harness.run(asked[0])[0].text == red.text
    assert harness.steps[5] == red.usage.input_tokens + 4


def test_a_picture_is_only_ever_data(models, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "secret.png")
    harness = Harness(models("vision"))
    for url in (str(tmp_path / "secret.png"), "data:image/png;base64,AAAA"):
        fault, message = refusal(harness, [user("What?", images=[url])])
        assert fault is Fault.PERMANENT and "picture" in message
