"""Short labels for swept variants, which say only what differs between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from runband.errors import InputError, suggest
from runband.models.report import JobComparison
from runband.report.formatting import join_names
from runband.text import excerpt

MAX_TEXT_LENGTH = 24
"""A longer value of several words is labelled by its position."""

_SWEPT = re.compile(r"(?P<base>[^\[]+)\[(?P<settings>[\w.]+=.*)\]")
_BETWEEN_SETTINGS = re.compile(r",(?=[\w.]+=)")
_POSITION = re.compile(r"#[0-9]+")

Sweep = dict[str, list[str]]
"""By variant, its settings, each as `key=value`."""


class VariantLabels:
    """Labels `vote[samples=3,top_p=1]`, beside `vote[samples=5,top_p=1]`, as `samples=3`."""

    def __init__(self, names: Iterable[str], *, complete: bool = True) -> None:
        """Positions can be told only from a `complete` list of a job's variants, in order."""
        names = list(dict.fromkeys(names))
        labels = {name: name for name in names}
        shared, numbered, meanings = [], [], []
        for base, sweep in _sweeps(names):
            columns = [list(dict.fromkeys(each)) for each in zip(*sweep.values(), strict=True)]
            same = [each[0] for each in columns if len(each) == 1]
            short = {k: v for each in columns if complete for k, v in _by_position(each).items()}
            is_alone = len(sweep) == len(names)
            prefix = [] if is_alone else [base]
            for name, settings in sweep.items():
                own = [short.get(s, s).removeprefix("model=") for s in settings if s not in same]
                labels[name] = " ".join([*prefix, *own])
            if is_alone or same:
                shared.append(f"{base} with {', '.join(same)}" if same else base)
            shown = (short.get(setting, setting) for each in columns for setting in each)
            numbered += [_key(each) for each in shown if _POSITION.fullmatch(_value(each))]
            meanings += [" ".join([*prefix, f'{v} is "{_value(k)}"']) for k, v in short.items()]
        if max(Counter(labels.values()).values(), default=0) > 1:
            labels, shared, meanings = {name: name for name in names}, [], []
        notes = [f"Labelled by what differs: sweeps of {'; '.join(shared)}."] if shared else []
        if numbered:
            keys = join_names([*dict.fromkeys(numbered)])
            counts = f"#1, #2 and so on count the sweep's values of {keys} in the order written"
            notes.append(f"{'; '.join([counts, *meanings])}.")
        self.note = " ".join(notes)
        """What the labels leave out."""
        self._labels = labels
        self._names = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def apply(self, text: str) -> str:
        """The text with each variant's label in place of its name."""
        if all(name == label for name, label in self._labels.items()):
            return text
        return self._names.sub(lambda name: self._labels[name[0]], text)

    def name_of(self, given: str) -> str:
        """The name of the variant that has this name or label. Raises `InputError`."""
        by_label = {label: name for name, label in self._labels.items()}
        if given in self._labels:
            return given
        if given in by_label:
            return by_label[given]
        hint = suggest(given, self._labels if _SWEPT.fullmatch(given) else by_label)
        raise InputError(f"There is no variant {excerpt(given)}. {hint}", "variant")


def comparison_labels(jobs: JobComparison) -> VariantLabels:
    return VariantLabels(
        (each.variant for each in jobs.comparisons), complete=not jobs.variants_left_out
    )


def _sweeps(names: Iterable[str]) -> Iterator[tuple[str, Sweep]]:
    sweeps: dict[str, Sweep] = defaultdict(dict)
    for name in names:
        if swept := _SWEPT.fullmatch(name):
            sweeps[swept["base"]][name] = _BETWEEN_SETTINGS.split(swept["settings"])
    for base, sweep in sweeps.items():
        if len(sweep) > 1 and len({len(each) for each in sweep.values()}) == 1:
            yield base, sweep


def _by_position(settings: list[str]) -> dict[str, str]:
    """If one of a key's values is long or named by its position, positions for all the others."""
    values = [*map(_value, settings)]
    given = {n: each for n, each in enumerate(values, 1) if _POSITION.fullmatch(each)}
    is_long = any(len(each) > MAX_TEXT_LENGTH and " " in each for each in values)
    is_in_order = all(each == f"#{n}" for n, each in given.items())
    if len(settings) < 2 or not (given or is_long) or not is_in_order:
        return {}
    return {each: f"{_key(each)}=#{n}" for n, each in enumerate(settings, 1) if n not in given}


def _key(setting: str) -> str:
    return setting.partition("=")[0]


def _value(setting: str) -> str:
    return setting.partition("=")[2]
