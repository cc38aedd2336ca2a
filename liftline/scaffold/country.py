"""Whose holidays to propose: by the files' places, else their currency, else the user's locale."""

import re
from collections.abc import Iterator

import holidays

from liftline.ingest.calendar import COUNTRY_CODES
from liftline.names import name_key
from liftline.scaffold.column_names import mentions, words
from liftline.scaffold.column_profile import SAMPLE_VALUES, ColumnProfile
from liftline.scaffold.proposal import Proposal

COUNTRY_WORDS = r"country|countries|land|pays|pa[ií]s"
STATE_WORDS = r"state|province|canton|bundesland"
PLACE_WORDS = rf"{COUNTRY_WORDS}|{STATE_WORDS}|geo|region|market|territory|nation"
COUNTRY_BY_NAME = {name_key(name): code for name, code in COUNTRY_CODES.items()}
# Elsewhere regions are often called North or Central, as any firm's are.
KNOWN_BY_REGIONS = ("US", "CA", "GB", "AU", "DE", "AT", "CH", "ES", "IT", "BR", "IN")
# A currency's code starts with its country's. Not USD, in which firms everywhere report.
NATIONAL_CURRENCIES = (
    "GBP CAD AUD NZD JPY CNY INR BRL MXN CHF SEK NOK DKK PLN CZK HUF ZAR SGD HKD KRW ILS AED MYR"
)
SHARED_CURRENCIES = {
    "EUR": "AT BE BG CY DE EE ES FI FR GR HR IE IT LT LU LV MT NL PT SI SK",
    "USD": "US",
    "$": "AU CA HK MX NZ SG US",
    "¥": "CN JP",
}
USERS = {code: code[:2] for code in NATIONAL_CURRENCIES.split()} | SHARED_CURRENCIES
SYMBOLS = {"£": "GBP", "€": "EUR", "₹": "INR", "₩": "KRW", "₪": "ILS", "zł": "PLN", "R$": "BRL"}
SYMBOLS |= {"A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD", "US$": "USD"}
CODES = "|".join(filter(str.isalpha, USERS))
CURRENCY = re.compile(rf"(?<![A-Za-z])(?:[A-Z]{{0,2}}\$|zł|(?i:(?:{CODES})(?![a-z])))|[£€₹₩₪¥]")
MANY_FLAGS = 3  # a file with this many has its own calendar
MOST_CONTROLS = 150  # holidays count towards the limit on controls
ASK = (
    "Holidays: none yet. Which country do you sell in? Add it to the settings, as `holidays: US` "
    "or `holidays: GB`, or else media may be credited with holiday sales."
)


def guess_holidays(
    proposal: Proposal, tables: list[ColumnProfile], locale: str
) -> tuple[str | dict[str, str], str]:
    """The setting, blank if there is real doubt, and what to tell the user."""
    if sum(mentions(name, "hldy|holidays?") for name in proposal.controls) >= MANY_FLAGS:
        return "", "Holidays: your own columns give them, so `holidays` is not set."
    if len(proposal.controls) > MOST_CONTROLS:
        return "", ASK
    setting: str | dict[str, str] = ""
    places = dict(place for table in tables for place in _places(table))
    countries = set().union(*places.values())
    currencies = {currency for table in tables for currency in _currencies(table)}
    if len(countries) == 1:
        setting, why = countries.pop(), f"the places under {next(iter(places))}"
    elif countries:
        if column := next((name for name in proposal.panel if len(places.get(name, ())) > 1), ""):
            setting, why = {"country_column": column}, column
    elif len(users := _users_of(currencies)) == 1 and currencies - SHARED_CURRENCIES.keys():
        setting, why = users.pop(), f"the currency, {max(currencies)}"
    elif (country := _country_of(locale)) and (country in users or not currencies):
        setting, why = country, f"this computer's locale, {locale}"
    if not setting:
        return "", ASK
    whose = setting if isinstance(setting, str) else "each cell's own"
    return setting, f"Holidays: {whose}, going by {why}. Change `holidays` if you sell elsewhere."


def _places(table: ColumnProfile) -> Iterator[tuple[str, set[str]]]:
    """The columns that name countries or one country's regions, each with those countries."""
    for name in table.texts:
        if not mentions(name, f"{PLACE_WORDS}|dma"):
            continue
        keys = set(table.sheet.coded(name).text.map(name_key)) - {"", "all", "total"}
        # CA and DE are states as well.
        may_be_state = {key for key in keys if len(key) == 2 or key == "georgia"} - {"uk", "us"}
        is_of_countries = mentions(name, COUNTRY_WORDS) or may_be_state < keys
        if keys and keys <= COUNTRY_BY_NAME.keys() and is_of_countries:
            yield name, {COUNTRY_BY_NAME[key] for key in keys}
        elif len(found := _with_regions(keys, mentions(name, STATE_WORDS))) == 1:
            yield name, found
        elif words(name).startswith("dma"):  # Nielsen's markets
            yield name, {"US"}


def _with_regions(keys: set[str], may_be_codes: bool) -> set[str]:
    """The countries that have nearly all of these regions."""
    found = set()
    for country in KNOWN_BY_REGIONS:
        calendar = holidays.country_holidays(country)
        names = [name for name in calendar.subdivisions_aliases if len(name) > 3]
        names += calendar.subdivisions if may_be_codes else ()
        if len(keys & set(map(name_key, names))) >= max(2, 0.8 * len(keys)):
            found.add(country)
    return found


def _currencies(table: ColumnProfile) -> set[str]:
    """As named in the headers, beside the figures, or in a column of their own."""
    stated = [name for name in table.texts if mentions(name, "currency|ccy")]
    texts = list(table.numbers)
    for name in [*table.numbers, *stated]:
        texts += list(table.sheet.coded(name).text[:SAMPLE_VALUES])
    return {SYMBOLS.get(mark, mark.upper()) for mark in CURRENCY.findall("\n".join(texts))}


def _users_of(currencies: set[str]) -> set[str]:
    """The countries where all of these are at home."""
    users = [set(USERS.get(currency, "").split()) for currency in currencies]
    return set.intersection(*users) if users else set()


def _country_of(locale: str) -> str:
    """From `en_GB.UTF-8` or `German_Germany.1252`. Computers everywhere default to the US."""
    territory = re.split(r"[.@]", locale.partition("_")[2])[0]
    country = COUNTRY_BY_NAME.get(name_key(territory), "")
    return "" if country == "US" else country
