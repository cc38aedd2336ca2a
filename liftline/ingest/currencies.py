"""Amounts of money must be in one currency, whichever file, column or row they come from."""

import re
from collections.abc import Iterator
from functools import cache
from math import log10
from typing import NamedTuple

import numpy as np
from babel import Locale

from liftline.ingest.source_values import SourceValues
from liftline.ingest.validation import Fault
from liftline.ingest.variables import Variable
from liftline.names import name_key
from liftline.readers.numbers import CURRENCY, NEVER

CURRENCY_COLUMN = re.compile(r"currenc|\b(ccy|curr|währung|devise|moneda|moeda|valuta)\b")
# What an amount was in before the export converted it.
OTHER_CURRENCY = re.compile(r"orig|local|presentment|billing|source|customer|payment|transaction")
EXCHANGE_RATE = re.compile(r"\b(fx|rate|exchange|usd|eur|gbp)")
MONEY_WORD = re.compile(r"\b(spend|spent|cost|amount|revenue|sales|budget)")
# Many codes are words too, such as ALL and TOP. These count even outside brackets.
PLAIN_CODES = {"USD", "EUR", "GBP", "JPY", "CHF"}
CODES_BESIDE_MONEY = {"AUD", "BRL", "CAD", "CNY", "DKK", "INR", "MXN", "NOK", "NZD", "PLN", "SEK"}
SHARED_SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU BRL",
    "US$": "USD",
    "¥": "JPY CNY",
    "£": "GBP EGP",
    "kr": "SEK NOK DKK ISK",
    "kr.": "SEK NOK DKK ISK",
    "zł": "PLN",
    "Kč": "CZK",
    "₽": "RUB",
    "₺": "TRY",
}


class Mention(NamedTuple):
    day: int  # the first on which it applies
    sign: str  # as the file writes it
    place: str


def currency_faults(source_values: list[SourceValues]) -> Iterator[Fault]:
    """A fault for each currency but the first, from the day that it appears."""
    mentions = [mention for values in source_values for mention in _mentions(values)]
    mentions = sorted((m for m in mentions if m.day != NEVER), key=lambda mention: mention.day)
    if not mentions:
        return
    first, possible, named = mentions[0], _codes(mentions[0].sign), set()
    for mention in mentions:
        if possible & (codes := _codes(mention.sign)):
            if not possible <= codes:  # USD, after a $ that could be any dollar
                first, possible = mention, possible & codes
        elif codes not in named:
            named.add(codes)
            yield Fault(
                mention.day,
                None,
                f"{mention.place}: {mention.sign} follows {first.sign} ({first.place}). Amounts "
                "in several currencies cannot be added or compared. Convert them to one, in the "
                "file or by a rate under the source's `multiply`.",
            )


def _mentions(values: SourceValues) -> Iterator[Mention]:
    """What the headers, values and currency columns of a source's money say."""
    rows, settings = values.rows, values.coverage.panel.settings
    roles = ("spend", "target" if settings.value_per_unit is None else "value_per_unit")
    unstated: dict[bool, list[Variable]] = {True: [], False: []}
    for variable in (v for v in values.variables if v.role in roles):
        factors = rows.factors(variable)
        columns = list(filter(rows.sheet.has, factors))
        if any(EXCHANGE_RATE.search(name_key(name)) for name in columns[1:]):
            continue
        # A power of ten changes the unit, as from micros. Any other number is a rate.
        constants = (float(name) for name in factors if name not in columns)
        is_converted = any(number and round(log10(number), 9) % 1 for number in constants)
        headers = [str(rows.sheet.column(name).name) for name in columns]
        if not any(map(_in_header, headers)):
            unstated[is_converted].append(variable)
        for name, header in zip(columns, headers, strict=True) if not is_converted else ():
            place = f"{rows.label}, column '{header}'"
            if sign := _in_header(header):
                yield Mention(0, sign, place)
            # A column that mixes signs is refused where its numbers are read.
            if signs := values.currency_signs(name):
                yield min(Mention(int(day), sign, place) for sign, day in signs.items())
    if unstated[False]:
        yield from _in_columns(values, unstated[False])
    if unstated[True] and len(found := list(_in_columns(values, unstated[True]))) > 1:
        yield from found  # one rate cannot convert two currencies


def _in_columns(values: SourceValues, variables: list[Variable]) -> Iterator[Mention]:
    rows = values.rows
    for name in rows.sheet.frame.columns:
        if not CURRENCY_COLUMN.search(key := name_key(name)) or OTHER_CURRENCY.search(key):
            continue
        if rows.sheet.frame.columns.tolist().count(name) > 1:
            continue
        column = rows.column(name)
        if column.is_by_row or len(column.distinct) > len(_by_spelling()):
            continue  # amounts, as in "Cost (account currency)"
        days = np.where(values.rows_of(variables), rows.days, NEVER)
        found: dict[frozenset[str], Mention] = {}
        for code, sign in enumerate(column.text):
            if codes := _codes(sign):
                own = np.where(column.codes == code, days, NEVER)
                place = f"{rows.sheet.place(int(own.argmin()))}, column '{name}'"
                mention = Mention(int(own.min()), sign, place)
                found[codes] = min(mention, found.get(codes, mention))
        yield from (mention for mention in found.values() if mention.day != NEVER)


def _in_header(header: str) -> str | None:
    bracketed = re.findall(r"[(\[](?:in )?([A-Z]{3})[)\]]", header)
    symbols = [sign for sign in CURRENCY.findall(header) if not sign.isalpha()]
    words = name_key(header)
    codes = PLAIN_CODES | (CODES_BESIDE_MONEY if MONEY_WORD.search(words) else set())
    bare = [word for word in re.findall(r"\w+", words.upper()) if word in codes]
    return next(filter(_codes, [*bracketed, *bare, *symbols]), None)


def _codes(sign: str) -> frozenset[str]:
    """The currencies that a code, symbol or English name may stand for."""
    return _by_spelling().get(sign.casefold(), frozenset())


@cache
def _by_spelling() -> dict[str, frozenset[str]]:
    english = Locale("en")
    spellings = {str(code): str(code) for code in english.currencies}
    spellings |= {str(name): str(code) for code, name in english.currencies.items()}
    spellings |= {str(sign): str(code) for code, sign in english.currency_symbols.items()}
    return {
        spelling.casefold(): frozenset(codes.split())
        for spelling, codes in (spellings | SHARED_SIGNS).items()
    }
