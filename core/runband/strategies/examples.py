"""The `examples` option: few-shot examples, and how they are selected."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from runband.datasets import DatasetSpec
from runband.items import Problem
from runband.schema import Count, Documented, Section, key_error
from runband.strategies.pool import Example, Pool, pool_name
from runband.strategies.similarity import Similarity, SimilarityOf
from runband.text import digest

MAX_ATTEMPTS = 4
"""How many rows the model may try for each example that it generates."""


class Examples(Section, Documented):
    dataset: DatasetSpec
    """The rows to pick from."""
    chain: str | None = None
    """The column of worked solutions."""
    count: Annotated[Count, Field(le=1000)] = 4
    """How many to show."""
    select: Literal["first", "random", "complex", "nearest", "cluster"] = "first"
    """The first rows; at random, by the seed; those with most steps; those most like the item; or
    one from each cluster."""
    embedding: Annotated[str, Field(min_length=1)] | None = None
    """A model whose embeddings nearest and cluster go by, in place of shared words."""
    per: Literal["run", "item"] = "run"
    """Whether random draws once for each run, or afresh for each item."""
    generate: bool = False
    """The model writes the chains, once for each run. A row with a target is kept only if the
    model gets it right."""

    @model_validator(mode="after")
    def _has_one_source_of_chains(self) -> Self:
        if self.generate and self.chain:
            raise key_error("chain", "with 'generate', the model writes the chains. Remove one.")
        if self.select == "complex" and not (self.generate or self.chain):
            raise key_error("select", "'complex' counts a chain's steps. Name 'chain' too.")
        return self

    @model_validator(mode="after")
    def _options_fit_the_selection(self) -> Self:
        if self.embedding and self.select not in ("nearest", "cluster"):
            raise key_error("embedding", "this needs 'select: nearest' or 'select: cluster'.")
        if self.per == "item" and self.select != "random":
            raise key_error("per", "only random examples are drawn. Add 'select: random'.")
        return self

    @cached_property
    def pool(self) -> str:
        """The name of the stored pool that the examples are picked from."""
        return pool_name(self.dataset, self.chain, self.generate)

    def pick(
        self, pool: Pool, problem: Problem, item: Problem, seed: int, embedded: SimilarityOf
    ) -> list[Example]:
        """Selects the examples to show, never `problem` itself or the `item` that it is part of."""
        rows = pool.examples

        def others(order: Iterable[int], count: int) -> list[Example]:
            fresh = (n for n in order if not _same_question(rows[n].problem, problem, item))
            return [rows[n] for n in islice(fresh, count)]

        if self.select == "nearest":  # the nearest goes last, beside the question
            text = item.input if self.embedding else problem.input  # only items are embedded
            return others(self._similarity(pool, embedded).nearest(text), self.count)[::-1]
        if self.select == "complex":
            return others(pool.longest_first, self.count)
        if self.per == "item":
            return others(_drawn_for(item, len(rows), seed), self.count)
        if self.generate:  # it holds only those that were picked
            return others(range(len(rows)), self.count)
        if self.select == "cluster":
            clusters = self._similarity(pool, embedded).clusters(self.count)
            return [one for each in clusters for one in others(each, 1)]
        return others(self._order(len(rows), seed), self.count)

    def candidates(self, pool: Pool, seed: int, embedded: SimilarityOf) -> list[Sequence[int]]:
        """For each example that the model is to generate, the rows to try in turn."""
        size = len(pool.examples)
        if self.select in ("nearest", "complex") or self.per == "item":
            return [[n] for n in range(size)]
        if self.select == "cluster":
            clusters = self._similarity(pool, embedded).clusters(self.count)
            return [cluster[:MAX_ATTEMPTS] for cluster in clusters]
        order = self._order(size, seed)
        return [order[n :: self.count][:MAX_ATTEMPTS] for n in range(self.count)]

    def _similarity(self, pool: Pool, embedded: SimilarityOf) -> Similarity:
        return embedded(pool, self.embedding) if self.embedding else pool.tfidf

    def _order(self, size: int, seed: int) -> Sequence[int]:
        return shuffled(size, seed) if self.select == "random" else range(size)


def _drawn_for(item: Problem, size: int, seed: int) -> Iterator[int]:
    """The rows in an order of the item's own. It shuffles only as far as it is read."""
    asked = [item.input, item.choices, item.messages, item.images]
    draw = random.Random(int.from_bytes(digest([seed, asked]))).random
    moved: dict[int, int] = {}
    for start in range(size):
        at = start + int(draw() * (size - start))
        yield moved.get(at, at)
        moved[at] = moved.get(start, start)


def _same_question(example: Problem, *problems: Problem) -> bool:
    question = example.input.casefold().split()
    return any(
        question == problem.input.casefold().split()
        and _may_match(sorted(example.choices), sorted(problem.choices))
        and _may_match(example.images, problem.images)
        for problem in problems
    )


def _may_match(one: list[str], other: list[str]) -> bool:
    return not one or not other or one == other


@lru_cache(maxsize=256)
def shuffled(size: int, seed: int) -> Sequence[int]:
    # Of Random's methods, only random() is promised to stay the same across Python versions.
    draw = random.Random(seed).random
    return sorted(range(size), key=lambda _: draw())
