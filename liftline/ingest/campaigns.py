"""Which channel each campaign row belongs to."""

import re
from collections.abc import Callable
from fnmatch import translate
from typing import NamedTuple

import numpy as np
import pandas as pd

from liftline.config.inputs import Source
from liftline.names import name_key
from liftline.readers.coded_column import CodedColumn


class ChannelLabels(NamedTuple):
    codes: np.ndarray  # for each row, a position in `names`
    names: list[str]  # of channels, as the file or a rule gives them; "" for none
    notes: list[str]
    assigned: set[int]  # the positions that a rule or `channel` names

    def position(self, *names: str) -> int | None:
        """The position in `self.names` of the first of `names` that is there."""
        keys = [name_key(name) for name in self.names]
        return next((keys.index(name_key(n)) for n in names if name_key(n) in keys), None)


def label_columns(source: Source) -> list[str]:
    named = [source.channel_column, *(column for rule in source.rules for column in rule.where)]
    return list(dict.fromkeys(filter(None, named)))


def label_rows(
    source: Source, column: Callable[[str], CodedColumn], n_rows: int, aliases: dict[str, str]
) -> ChannelLabels:
    """By the first rule that matches, or else by `channel_column` or `channel`.

    `aliases` maps a channel's name to its `spend` label, so that a row or a rule may use either.
    """
    # Rules are tried on each distinct combination of the columns, not on each row.
    columns = [column(name) for name in label_columns(source)]
    kinds = columns[0].codes if columns else np.zeros(n_rows, np.int32)
    for coded in columns[1:]:
        kinds = pd.factorize(kinds.astype(np.int64) * len(coded.distinct) + coded.codes)[0]
    example = np.zeros(kinds.max() + 1, np.int32)
    example[kinds] = np.arange(n_rows, dtype=np.int32)

    names = np.full(len(example), source.channel or "", object)
    if source.channel_column:
        coded = column(source.channel_column)
        names = coded.text.to_numpy(object)[coded.codes[example]]
    keys = {name: column(name).text.map(name_key) for rule in source.rules for name in rule.where}
    is_open, notes = np.ones(len(example), bool), []
    for number, rule in enumerate(source.rules, 1):
        matches = is_open.copy()
        for name, patterns in rule.where.items():
            matches &= _matches(keys[name], patterns)[column(name).codes[example]]
        if not matches.any():
            notes.append(f"rule {number}, for '{rule.channel}', takes no row. Check its `where`.")
        names[matches] = rule.channel
        is_open &= ~matches

    promised = [rule.channel for rule in source.rules] + list(filter(None, [source.channel]))
    codes, spellings = pd.factorize(np.append(names, promised))
    meant = [aliases.get(name_key(name), name) for name in spellings]
    merged = pd.factorize(np.array([name_key(name) for name in meant], object))[0].astype(np.int32)
    first_spelling = np.unique(merged, return_index=True)[1]
    assigned = set(merged[codes[len(names) :]].tolist())
    return ChannelLabels(merged[codes][kinds], [meant[i] for i in first_spelling], notes, assigned)


def _matches(keys: pd.Series, patterns: tuple[str, ...]) -> np.ndarray:
    """Brackets are common in campaign names, so only `*` and `?` are wildcards."""
    pattern = re.compile("|".join(translate(name_key(p).replace("[", "[[]")) for p in patterns))
    return np.array([bool(pattern.match(key)) for key in keys], bool)
