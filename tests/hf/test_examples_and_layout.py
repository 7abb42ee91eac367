"""The plain layout on a local model, and examples by a real model's embeddings."""

import runband
from runband.backends.hf.codec import ChatCodec
from tests.hf.harness import download
from tests.project import job_of, sums, trials_of

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["*.json", "vocab.txt", "model.safetensors"]


def test_a_chat_model_reads_the_plain_text_without_its_template(project, models, monkeypatch):
    read, encode = [], ChatCodec.encode

    def recording(codec, *arguments):
        prompt = encode(codec, *arguments)
        read.append(codec.decode(list(prompt.ids)))
        return prompt

    monkeypatch.setattr(ChatCodec, "encode", recording)
    models("llama")
    project.write("runband.yaml", {"backends": {"gpu": {"kind": "hf", "path": str(models.path)}}})
    variants = {
        "stages": {"strategy": "cot", "two_stage": True},
        "paths": {"strategy": "cot_decoding", "branches": 2},
    }
    settings = {"model": "gpu/llama", "max_tokens": 4, "layout": "qa", "opening": "First,"}
    report = runband.run(job_of(sums(1), variants=variants, **settings))
    assert [(each.calls, each.outcomes.error) for each in report.variants] == [(2, 0), (2, 0)]
    first, chain = "Q: What is 100 + 11?\nA: First,", trials_of(variant="stages")[0].calls[0].reply
    assert set(read) == {first, f"{first}{chain.rstrip()}\nTherefore, the answer is"}


def test_a_heart_attack_is_nearer_to_an_infarction_than_to_a_heart_shaped_card(project, lab):
    download(EMBEDDER, FILES)
    lab()
    pool = [
        {"question": "What does a heart-shaped card cost?", "answer": 1},
        {"question": "Which drug treats myocardial infarction?", "answer": 2},
        {"question": "How far off is Mars?", "answer": 3},
    ]
    words = {"dataset": {"items": pool}, "count": 1, "select": "nearest"}
    variants = {
        "words": {"strategy": "raw", "examples": words},
        "meaning": {"strategy": "raw", "examples": {**words, "embedding": f"hf/{EMBEDDER}"}},
    }
    runband.run(
        job_of([{"question": "What helps a heart attack?", "answer": 2}], variants=variants)
    )
    shown = {each.variant: each.calls[0].messages[0]["content"] for each in trials_of()}
    assert shown == {"words": pool[0]["question"], "meaning": pool[1]["question"]}
