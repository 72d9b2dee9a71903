"""Reads hints from the English names of columns and tables. The data can overrule any hint."""

import re


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEY = _vocabulary("id uuid guid key pk no nr num number code ref reference sku isbn serial username login slug")
CONTACT = _vocabulary("zip zipcode postcode postal phone telephone tel mobile fax")
PHONE = _vocabulary("phone telephone tel mobile fax")
PERSONAL = CONTACT | _vocabulary(
    "name firstname lastname fullname surname forename nickname fname lname first last given family initials "
    "email mail address street city town ip ssn passport iban card account licence license birth birthday "
    "birthdate dob password secret token user username login handle person contact customer client patient "
    "employee staff member student teacher doctor physician nurse driver agent rep salesperson manager "
    "supervisor owner author assignee reporter reviewer approver operator sender recipient buyer seller by who"
)
CATEGORY = _vocabulary("type kind status state category class tier segment level group role method plan")
# More of these keep coming, however few there are today.
OPEN_ENDED = _vocabulary("version build release title description note notes comment message campaign batch file")
FREE_TEXT = _vocabulary("name title description note notes comment remark message subject text body")
PAST = _vocabulary("at birth birthday birthdate dob born timestamp")
FUTURE = _vocabulary(
    "due expires expire expiry expired expiration scheduled planned expected estimated next until end ends start "
    "starts valid deadline eta renews promised requested"
)
SIGNED = _vocabulary(
    "change delta diff difference growth balance profit margin net offset adjustment delay temp temperature "
    "lat latitude lon lng longitude"
)
ARRIVAL = _vocabulary("created inserted loaded ingested imported received recorded")
CALENDAR = _vocabulary("year yr quarter month week day dayof dayofmonth weekday hour minute period season")
TIME = _vocabulary("date datetime time timestamp at on day dob born birthday when since until")
SENDER = _vocabulary(
    "source src feed sender provider partner vendor supplier publisher website site reporter annotator rater "
    "system batch file"
)
OPTIONAL = _vocabulary(
    "note notes comment comments remark remarks memo middle suffix nickname fax optional alt alternate secondary "
    "coupon promo referrer referred parent manager supervisor reports"
)
# These stay empty until something happens.
LATER = _vocabulary(
    "shipped delivered closed completed finished resolved cancelled canceled deleted return returned refunded ended end"
)
QUANTITY = _vocabulary(
    "count cnt qty quantity amount total sum price cost fee cents age score rating rank points percent pct rate size "
    "length width height weight duration seconds minutes hours days years units stock views clicks distance value"
)
ORDINAL = _vocabulary("position index seq sequence line level version")
ROLE = _vocabulary(
    "by to via owner author assignee reporter reviewer approver manager supervisor boss rep agent buyer seller sender "
    "recipient payer payee creator client member operator driver"
)
PEOPLE = _vocabulary("user employee staff person people customer account member agent contact")
CHANGE = _vocabulary("updated modified changed last")


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).casefold())


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def ends_in(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name)[-1:])


def is_identifier(name: str) -> bool:
    """Whether the name suggests a code or an id, whose digits are not a quantity."""
    return ends_in(name, KEY) or mentions(name, CONTACT)


def is_personal(name: str) -> bool:
    """`customer` may hold people, and `customer_type` does not."""
    return mentions(name, PERSONAL) and not ends_in(name, CATEGORY)


def is_optional(name: str) -> bool:
    """Whether the name suggests a column that rows may rightly lack, however full it is today."""
    is_second_line = re.search(r"(address|addr|line|phone|street)_?[2-9]$", name, re.IGNORECASE) is not None
    return is_second_line or mentions(name, OPTIONAL) or (mentions(name, LATER) and mentions(name, TIME))


def is_in_the_past(name: str) -> bool:
    return not mentions(name, FUTURE) and any(word in PAST or word.endswith("ed") for word in words(name))


def singulars(table_name: str) -> set[str]:
    """What one row of `shop_categories` may be called."""
    last = "".join(words(table_name)[-1:])
    return {last, last.removesuffix("s"), last.removesuffix("es"), re.sub("ies$", "y", last)} - {""}
