from runband.answers import AnswerSpec
from runband.answers.number import NumberAnswer
from runband.intake.dry_run import dry_run
from runband.items import Problem
from runband.strategies.registry import parse_strategy
from runband.strategies.settings import Settings


def test_filler_is_read_once_however_many_problems_get_it():
    read = []

    class Counting(NumberAnswer):
        def read(self, text, problem, *, cut_off=False):
            read.append(text)
            return super().read(text, problem, cut_off=cut_off)

    vote = parse_strategy({"strategy": "self_consistency", "samples": 3, "stop_at": 0.6})
    vote = vote.inheriting(Settings(model="any", max_tokens=8))
    problems = [Problem(f"What is {n} + 1?") for n in range(20)]
    found = dry_run(vote, problems, 0, Counting(AnswerSpec(type="number")), {}, lambda: None)
    assert len(read) == sum(found.most.values()) == 3
