"""Regular expressions for the usual names of columns, files, events and variants. They match the output of `words`.

A tuple lists its patterns with the likeliest first, and `rank` scores a name by the first that matches.
"""

import re
from collections.abc import Container, Iterable, Sequence

GROUPS = r"\b(account|company|org|organi[sz]ation|team|workspace|tenant|household|merchant|store|school|clinic|city)"
"""What people belong to, and may have been randomised with."""
ANONYMOUS = (
    r"^(visitor|anonymous|anon|distinct|amplitude|user pseudo|full visitor) ?(id|key|uuid)?$",
    r"^(device|client|cookie|browser|install) ?(id|uuid)$|^(cookie|e ?mail)$",
)
UNITS = (
    r"^(user|u) ?(id|key|uuid|hash)?$",
    r"^(customer|player|member|person|subscriber|account|profile|contact|participant|subject|unit) ?(id|key|uuid|no)?$",
    *ANONYMOUS,
    r"\b(user|customer|visitor|player|member|account) ?id$",
    GROUPS + r" ?(id|uuid)$",
    r"^id$",
    r"^session ?id$",
)
IDS = r"^id\b|\b(id|uuid|guid|key|no|nr|number)$|(nr|nummer|numero|número)\b"
BUCKETS = r"\b(bucket|hash|slot|seed|variant|variation)\b"
"""Names of values that assignment derives from an id. They agree with the variant, but are no groups."""
ROW_NUMBERS = r"^(unnamed( \d+)?|column ?\d*|row|index|)$"
ORDER_FILES = r"\b(orders|purchases|transactions|payments|invoices|bookings|buyers)$"
ARMS = r"\b(variant|variation|group|arm|treatment|bucket|cell)"
ORDER_IDS = r"^(order|transaction|payment|purchase|invoice|booking) ?(id|no|number)$"
TIMES = (
    r"^(timestamp|event (time|timestamp|date)|time|ts|datetime)$",
    r"\b(expos\w*|assign\w*|enrol\w*|seen|join\w*|enter\w*|entry|happened|occurred)\b",
    r"^(date|day|dt)$",
    r"\b(at|time|timestamp|ts|date|day|dt)$",
)
ARRIVALS = r"\b(received|uploaded?|processed|loaded|exported|synced)\b"
OTHER_TIMES = ARRIVALS + r"|\b(birth\w*|dob|updated|expir\w*|last|server|end)\b"
VARIANTS = (
    r"^((ab|a b|test|exp|experiment) )?(variante?|variation|arm|treatment)s?( (name|key|label))?$|\bflag response$",
    r"^((ab|a b|test|exp|experiment) )?(variant|variation|arm|treatment) ?id$",
    r"^(ab|a b|test|exp|experiment|treatment) ?(group|bucket|cell|condition|version|branch)( (name|id))?$",
    r"^(group|grp|bucket|cell|condition|version|branch|cohort|assignment|is (control|treatment|test)|treated)$|"
    r"^(test ?)?(gruppe?|groupe|grupo|gruppo|groep|grupa|группа|вариант)$",
    r"\b(variant|variation)\b|^(segment|campaign|campaign name|design|promotion|test|experiment|ab ?test)$",
)
EXPERIMENTS = (
    r"^(experiment|exp|test|ab ?test|a b test)( name)?$",
    r"^(feature|flag|feature flag)( (key|name))?$",
    r"^(experiment|exp|test|ab ?test) ?(key|id|slug)$",
)
EVENTS = (
    r"^event( ?(name|type))?$|^(evento|ereignis|[ée]v[éeè]nement|событие)$",
    r"^(action|activity)( (name|type))?$",
    r"^(type|name)$",
)
KEYS = (r"^(message|insert) ?id$", r"^(event ?)?uuid$", r"^event ?id$|" + ORDER_IDS, r"^id$")
COUNTS = (
    r"^((n|num|number of|total|unique) )?(users|visitors|customers|recipients|participants|units|people)$",
    r"^(n|sample size|size|trials|exposed|exposures|assigned|sent|sends|delivered|reach|total|count)$",
    r"^((n|num|number of|of|total|unique) )?(sessions|visits|views|page ?views|impressions)$",
    r"^(besucher|besuche|nutzer|visiteurs|visites|visitantes|visitas|usuarios|visitatori|bezoekers|посетители)$",
)
CONTROLS = (
    r"\b(control|ctrl|ctl|contr[oô]ll?[eo]|kontrol\w*|t[ée]moin|контрол\w*)\b|対照|对照",
    r"\b(baseline|holdout|holdback|original|default|current|existing|placebo|psa|legacy|old)\b",
    r"^(off|none|no|false|disabled|without)\b",
    r"^((variant|variation|group|arm|version|v) ?)?(a|0)$",
)
CHALLENGERS = r"\b(treat\w*|test|variant|variation|experiment\w*|exposed|challenger|new|on|beta|redesign\w*)\b"
SEGMENTS = (
    r"^(device( (type|category))?|platform|os( name)?)$",
    r"^(country( code)?|region|market)$",
    r"^(plan|tier|channel)$",
)
PEOPLE = r"\b(users?|customers?|visitors?|profiles?|accounts?|people|members?|players?)( (table|list|data|export))?$"
EXPOSURES = r"\b(expos\w*|assign\w*|experiments?|enrol\w*)\b"
PLAIN_FILES = (EXPOSURES, PEOPLE, r"^(groups?|variants?|events?|data|counts|results|export|sheet ?\d)$")
SPREADS = r"\b(variance|std|stddev|stdev|sd|standard (deviation|error))\b"
OUTSIDERS = r"^(is )?(staff|employee|internal|bot|robot|tester|test (user|account))$"

GOALS = (
    r"\b(purchas\w*|conver(t|s)\w*|order completed|bought|buy|paid|booked|subscribed?)\b",
    r"\b(orders?|ordered|bookings?|payments?|transactions?|subscriptions?)\b",
    r"\b(sign ?(ed )?ups?|regist\w*|activat\w*|trials?|upgrad\w*|leads?|install\w*|success\w*|hits)\b",
    r"\b(retention|retain\w*|returned)\b",
)
STEPS = r"\b(checkouts?|carts?|click\w*|open\w*|respon(se|ded)s?|visit(s|ed)?|engag\w*|view\w*|start\w*|begin)\b"
"""What people do on the way to a goal."""
CONVERTED = r"\b(usd|eur|gbp)\b"
PAID = r"^(paid|succeeded|successful|completed?|captured|settled)$"
MONEY = r"\b(revenue|amount|spen[dt]|sales|gmv|profit|price|total|value)\b"
HARMS = (
    r"\b(errors?|crash\w*|refund\w*|cancel\w*|unsubscri\w*|uninstall\w*|churn\w*|bounc\w*|fail\w*|complain\w*|"
    r"abandon\w*|chargebacks?|declined|spam|tickets?|timeouts?|exceptions?|latency|load (time|ms)|wait|costs?)\b"
    r"|^(not|non) "
)
OUTCOMES = (*GOALS, STEPS, HARMS)
ATTRIBUTES = (
    r"\b(pre|prior|previous|prev|past|before|baseline|histor\w*|recency|tenure|lifetime|age|birth\w*|gender|sex|"
    r"income|zip|postal|new\w*|existing|returning|year|month|week ?day|hour|lat|latitude|lon|lng|longitude)\b"
    r"|\b(browser|device|os|landing page)\b"
)
CODES = r"(\b|user|order|session)(id|uuid|key|code|version|index)$|^(unnamed( \d+)?|column ?\d*|row|no|day|week|)$"


def words(name: str) -> str:
    """Normalise a name to lower-case words: userId, USER_ID and properties.user-id all give "user id"."""
    leaf = re.sub(r"^[\w$]+(\.[\w$]+)*\.(?=[^\d\s])", "", name)
    spaced = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", leaf)).strip().lower()
    return re.sub(r"^((event )?properties|context|traits) ", "", spaced)


def rank(name: str, patterns: Sequence[str]) -> int:
    """Score a name against patterns: `len(patterns)` for the first, down to 1 for the last, and 0 for no match."""
    text = words(name)
    return next((len(patterns) - place for place, pattern in enumerate(patterns) if re.search(pattern, text)), 0)


def matches(name: str, pattern: str) -> bool:
    return bool(rank(name, [pattern]))


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort names with their numbers compared by value, so that v9 comes before v10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()))


def new_name(text: str, taken: Container[str]) -> str:
    """Return a snake_case name made from the text, with a number added if it is taken."""
    stem = re.sub(r"[\W_]+", "_", text).strip("_").lower()[:60] or "data"
    names = (stem, *(f"{stem}_{number}" for number in range(2, 1000)))
    return next(name for name in names if name not in taken)
