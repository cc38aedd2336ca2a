"""What a column's name says about its content."""

import re
from enum import StrEnum

from liftline.names import name_key


class Kind(StrEnum):
    """What a column holds. The text is the reason shown if the column is left out."""

    SPEND = "spend"
    CONTROL = "a control"
    ORGANIC = "unpaid activity"
    OUTCOME = "results of marketing, which as controls would hide its effect"
    RATE = "rates and totals that derive from other columns"
    EXPOSURE = "exposure that no channel uses; if it is unpaid, list it under `organic`"
    ERRATIC = (
        "exposure whose cost a unit swings over threefold, as when it is booked in other weeks "
        "than its spend; to use it anyway, name it as its channel's `exposure`"
    )
    POPULATION = "population, which only a panel uses"
    UNCLEAR = "named after a medium, but not as spend; add any spend to `channels`"
    PER_ORDER = "details of single orders"
    PER_CAMPAIGN = "figures of campaigns; a channel may name one as `exposure` or `attributed`"
    TWICE = "two columns have this name"
    CALENDAR = "calendar and row numbers; the model has its own trend and seasons"
    TEXT = "text that reads as notes or names, not as a few categories"
    EMPTY = "empty"
    IN_TWO_FILES = "two files have a column of this name; rename one to use it"
    CATEGORY = "a text control"
    CONSTANT = "the same on every date"
    GAPS = "blank in places; fill them in to use them"


DATE_WORDS = r"date|day|week|wk|dt|time|timestamp|period|starts?|datum|woche|fecha|semaine|eow"
SPEND_WORDS = r"spend|spends|spent|costs?|mdsp|investment|kosten"
DEDUCTION_WORDS = r"discounts?|tax|taxes|vat|returns|refunds?|refunded"
EXPOSURE_WORDS = r"impressions?|impr?s?|mdip|clicks?|reach|freq(uency)?|[gt]rps?|views"
PLACE_WORDS = r"geo|dma|region|market|store|shop|zip|state|country|city|brand"
NOTE_WORDS = r"notes?|comments?|remarks?|description|status|source|currency|owner|by"
CALENDAR_WORDS = (
    rf"{DATE_WORDS}|weekday|dow|yr|year|qtr|quarter|month|prd|seas|season|trend|^index$|id|^t$|"
    r"(iso|fiscal)?(day|week|month|quarter|year)(of[a-z]+|num|number|no|nr|index)?|doy|woy|"
    r"seasonality|(sin|cos|fourier)\d*"
)
CAUSE_WORDS = r"competitors?|control|weather|temp|temperature|rain|rainfall|sun|sunshine"
OWNED_WORDS = r"em|e ?mails?|sms|push|crm|blog|owned|whats ?app"
# With one of these, a price or a discount describes the offer, and is no total of what was sold.
OFFER_WORDS = r"avg|average|mean|unit|per|rate|pct|percent|percentage|share|index|depth|flag"
# Tried in order, against a name's words.
KIND_BY_WORDS = (
    (Kind.CONTROL, r"competitors?|control"),
    (
        Kind.OUTCOME,
        rf"^total price$|discounts$|discount amount|^(?!.*\b({OFFER_WORDS})\b).*"
        r"\b((purchases|orders|transactions|bookings|total) .*(price|discount)|gross discount|"
        r"(promo|discounted|full price) (revenue|sales|orders|units))",
    ),
    (Kind.CONTROL, r"(hldy|holidays?|promos?|promotions?|discounts?|price)(?!.* spen[dt])"),
    (
        Kind.POPULATION,
        rf"^(total |({PLACE_WORDS}) )?(population|pop|households|inhabitants)( size)?$",
    ),
    (Kind.EXPOSURE, r"(avg|average) freq(uency)?"),
    (Kind.RATE, r"per|cpc|cpm|cpa|ctr|roas|roi|aov|atv|[cp]?ltv|avg|average|cogs|goods|shipping"),
    (Kind.SPEND, rf"{SPEND_WORDS}|\w+ s$"),
    (
        Kind.OUTCOME,
        r"(organic|newsletters?) .*(revenue|sales|conversions|orders|visits|sessions|traffic)",
    ),
    (Kind.OUTCOME, r"organic search clicks"),
    (Kind.ORGANIC, r"organic|newsletters?|(e ?mails?|sms|push)( \w+)? ?(sent|sends?|opens)"),
    (Kind.EXPOSURE, rf"{EXPOSURE_WORDS}|\w+ i$"),
    (
        Kind.OUTCOME,
        r"revenue|sales|turnover|umsatz|gmv|conversions?|conv|orders?|purchases?|bookings|units|"
        r"transactions|sign ?ups|leads|installs|profit|visits|sessions|results|attributed|kpi|"
        r"quantity|qty|items|customers|followers|^total( amount)?$|^amount$|^y$|sub ?total|"
        r"visitors|users|footfall|(web|site|website|store|direct) traffic|pageviews|carts?|"
        rf"checkouts?|rev|gtv|{DEDUCTION_WORDS}",
    ),
    (Kind.CALENDAR, CALENDAR_WORDS),
    (Kind.ORGANIC, rf"^({OWNED_WORDS})( (count|volume|delivered|notifications|messages))?$"),
    (Kind.ORGANIC, rf"(sent|sends?) ({OWNED_WORDS})"),
)
# Where no column is named as spend, those named after a medium are taken for it.
MEDIA_WORDS = (
    r"[a-z]*tv|television|radio|print|press|d?ooh|outdoor|billboards?|search|sem|ppc|"
    r"social|display|banners?|video|[abs]?vod|ott|olv|audio|podcasts?|affiliates?|influencers?|"
    r"(google|bing|facebook|fb|meta|instagram|tik ?tok|you ?tube|linked ?in|pinterest|snap ?chat|"
    r"twitter|reddit|spotify)(ads)?|ad ?words|p ?max|criteo|taboola|outbrain|dv360|programmatic|"
    r"retargeting|remarketing|newspapers?|magazines?|cinema|digital|direct mail|flyers?|"
    r"leaflets?|sponsorships?"
)
MEDIA_QUALIFIERS = (
    r"paid|ads|open|pay|free|linear|cable|connected|broadcast|local|national|regional|online|"
    r"brand|branded|non ?brand|generic"
)
NOT_SPEND_WORDS = r"trends?|volume|index|score|sentiment|mobility|distancing|ratings?|rank"


def words(name: str) -> str:
    """`TotalCost(USD)` gives "total cost usd", and `PayTVSpend` "pay tv spend"."""
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z][A-Za-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name
    ).replace("/", " per ")
    return " ".join(re.findall(r"[^\W_]+", name_key(spaced)))


def mentions(name: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", words(name)))


def kind_by_name(name: str) -> Kind | None:
    return next((kind for kind, known in KIND_BY_WORDS if mentions(name, known)), None)
