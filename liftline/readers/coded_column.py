"""A dictionary-encoded column, so that each distinct value is parsed only once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class CodedColumn:
    codes: np.ndarray  # for each row, a position in `distinct`
    distinct: pd.Series  # stripped text with "" for a blank, or numbers with NaN
    is_by_row: bool = False  # not encoded: `distinct` has one value a row, repeats included

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        if types.is_float_dtype(column):
            return cls._by_row(column)
        if isinstance(column.array, pd.arrays.ArrowExtensionArray):  # spares copies of the codes
            coded = column.array.__arrow_array__().dictionary_encode("encode").combine_chunks()
            codes, values = coded.indices.to_numpy(), coded.dictionary.to_pandas()
        else:
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            codes, values = codes.astype(np.int32), pd.Series(distinct)
        return cls(codes, values if types.is_numeric_dtype(values) else tidy(values))

    @classmethod
    def of_amounts(cls, column: pd.Series) -> Self:
        """As `of`, but text that hardly repeats is neither encoded nor stripped, to save time."""
        is_text = isinstance(column.dtype, pd.ArrowDtype | pd.StringDtype)
        if not is_text or column.iloc[:SAMPLE_ROWS].nunique() < 0.9 * SAMPLE_ROWS:
            return cls.of(column)
        return cls._by_row(column)

    @classmethod
    def _by_row(cls, column: pd.Series) -> Self:
        return cls(np.arange(len(column), dtype=np.int32), column.reset_index(drop=True), True)

    def __getitem__(self, position: int) -> Any:
        return tidy(self.distinct.iloc[[self.codes[position]]]).iloc[0]

    @property
    def text(self) -> pd.Series:
        """Each distinct value as text."""
        return self.distinct.astype(str).fillna("")

    def per_row(self, values: np.ndarray) -> np.ndarray:
        """From a value for each distinct value to one for each row. It may not be a copy."""
        return values if self.is_by_row else values[self.codes]

    def rows_where(self, is_chosen: pd.Series | np.ndarray) -> np.ndarray:
        """From a flag for each distinct value to one for each row."""
        flags = np.asarray(is_chosen, bool)
        return flags[self.codes] if flags.any() else np.zeros(len(self.codes), bool)


def tidy(column: pd.Series) -> pd.Series:
    """Text is stripped, and a blank is ""."""
    if column.dtype == object or not types.is_string_dtype(column.dtype):
        filled = column.astype(object).where(column.notna(), "")
        values = [value.strip() if isinstance(value, str) else value for value in filled]
        return pd.Series(values, column.index, object, column.name)
    text = column.astype(str).fillna("")
    if text.str.startswith(" ").any():  # after a space, the CSV parser keeps quotation marks
        text = text.str.replace(r'^ +"(.*)" *$', r"\1", regex=True)
    return text.str.strip()
