"""Telling phone numbers from other numbers, by their form and the words around them."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache
from typing import Any

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, ValidationResult

from pipeline.extraction.masking.mask import USUAL_REGIONS

# These pass whether or not their range is in use, since new ranges open all the time.
_LAYOUTS = {
    "US": re.compile(r"(1[ .-]?)?(\([2-9]\d\d\) ?\d{3}[ .-]?|[2-9]\d\d([.-])\d{3}\3)\d{4}"),
    "GB": re.compile(r"(0|44 ?)7\d{3} ?\d{3} ?\d{3}|01\d{3} \d{3} ?\d{3}"),
    "CN": re.compile(r"1[3-9]\d([ -]?\d{4}){2}"),
}
_WITHOUT_PREFIX = {"CN": "1[3-9]|[48]00", "GB": "(?!)"}
"""How the numbers begin that are dialled with no trunk prefix. In Britain there are none."""

_PHONE = (
    r"(\b(tel|(tele)?phone|mobile|cell|call|dial|fax|whatsapp|wechat|wx|vx|contact|reach|text"
    r"|my number)\b|联[系络](方式)?|电话|手机|致电|座机|拨打|传真|微信)"
)
_PHONE_BEFORE = re.compile(
    rf"(?ai){_PHONE}( ?(me|us|on|at|is|no|number|号码|号|是|为))*[ .:#(-]*\Z"
)
_PHONE_AFTER = re.compile(rf"(?ai) ?(\(|is my |是我的?)({_PHONE}|number|号码)")
_THING = (
    r"(\b(order|invoice|tracking|ref|reference|sku|serial|transaction|receipt|isbn|ticket|case|po"
    r"|item|model|part|parcel|shipment|booking|confirmation|policy)s?"
    r"|[订运工]单|快递|发票|合同|流水)"
)
_THING_BEFORE = re.compile(rf"(?a)((?i:{_THING}|编号)( is|是|为)?[ :(]*|#|[A-Z]{{2}})\Z")
_NUMBER_BEFORE = re.compile(
    rf"(?a)((?i:{_THING}[ _]?(number|no\.?|id|code|#|编?号)|[单货]号)"
    r"( is|是|为)?[ :#=\"]*|\b(?!ID|CC|VISA|AMEX|CARD|PH|MOB|QQ)[A-Z\d]*[A-Z]{2}-|[$£€¥￥] ?"
    r"|\d[a-f]+|\b\d[A-Z\d]*[A-Z])\Z"
)
_UNIT_AFTER = re.compile(r"(?ai) ?(元|美元|円|(usd|eur|gbp|cny|rmb|dollars|yuan|bytes)\b)")
_TRUNK_LAYOUT = re.compile(r"\(?0[1-9]\d{0,3}\)?([ ./-]{1,3}\d{2,8}){1,4}|0[1-9]\d{8,9}")
"""Most countries write their national numbers so."""
_USUAL_LENGTHS = range(7, 16)
_LABEL_CHARS = 30
_NO_WORDS = re.compile(r"[\d\s,.;/|-]*")


class Cue(Enum):
    PHONE = auto()
    """It is called a phone number."""
    NONE = auto()
    OTHER_THING = auto()
    """It follows a word such as `order`, which may or may not be what it numbers."""
    OTHER_NUMBER = auto()
    """It is called an order's number or the like, or is an amount or a part of a code."""


def is_phone(written: str, cue: Cue, regions: Sequence[str]) -> bool:
    """A plus sign, a telling layout or a word such as `tel` asks only for a possible length.

    Any other number must be in use in one of the regions, and written as it is dialled there.
    """
    groups = re.findall(r"\d+", written)
    digits = "".join(groups)
    if "+" in written or (digits.startswith(("00", "011")) and len(digits) > 9):
        number = _parse("+" + re.sub("^(00|011)", "", digits), None)
        if number and _is_whole(number):
            return not re.fullmatch(r"\+\d+\.\d\d?", written)
    if re.fullmatch(r"\+?\d+\.\d+", written):
        return False
    if any(layout.fullmatch(written) for region, layout in _LAYOUTS.items() if region in regions):
        return True
    if cue is Cue.PHONE and len(digits) in _USUAL_LENGTHS:
        return True
    if 9 <= len(digits) <= 12 and cue is Cue.NONE and _TRUNK_LAYOUT.fullmatch(written):
        return True
    if len(groups) == 1 and cue is Cue.OTHER_THING:
        # A third of all ten-digit numbers are in use in North America.
        regions = [each for each in regions if phonenumbers.country_code_for_region(each) != 1]
    return any(_is_dialled_in(region, groups) for region in regions)


@cache
def fewest_digits(regions: tuple[str, ...]) -> int:
    """The length of the shortest number to look for. A few small regions have very short ones."""
    plans: list[Any] = [phonenumbers.PhoneMetadata.metadata_for_region(each) for each in regions]
    kinds = (kind for plan in plans for kind in (plan.fixed_line, plan.mobile) if kind)
    return min([_USUAL_LENGTHS[0], *(n for kind in kinds for n in kind.possible_length if n > 0)])


def _parse(digits: str, region: str | None) -> PhoneNumber | None:
    try:
        return phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return None


def _is_whole(number: PhoneNumber) -> bool:
    return phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE


def _is_dialled_in(region: str, groups: list[str]) -> bool:
    digits = "".join(groups)
    if not _outline(region).fullmatch(digits):
        return False
    code = str(phonenumbers.country_code_for_region(region))
    # Without a trunk prefix, a row of short numbers could add up to a phone number by chance.
    is_well_grouped = digits.startswith("0") or (
        min(map(len, groups[groups[0] == code :])) >= 3
        and (len(groups[-1]) >= 4 or len(digits) == 11)
    )
    if region in USUAL_REGIONS:
        return is_well_grouped  # Their outlines are exact, and parsing is slow.
    number = _parse(digits, region)
    if not (number and phonenumbers.is_valid_number(number)):
        return False
    usual = re.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    in_full = f"{code}{number.national_number}"
    return groups == usual or (
        is_well_grouped and digits in ("".join(usual), in_full, f"00{in_full}")
    )


@cache
def _outline(region: str) -> re.Pattern[str]:
    """The region's ordinary numbers fit this, which is far quicker to try than parsing."""
    plan: Any = phonenumbers.PhoneMetadata.metadata_for_region(region)
    kinds = (plan.fixed_line, plan.mobile, plan.toll_free, plan.shared_cost, plan.voip, plan.uan)
    forms = "|".join(filter(None, (kind and kind.national_number_pattern for kind in kinds)))
    if plan.national_prefix_transform_rule and region not in USUAL_REGIONS:
        forms += r"|\d{7,13}"  # What is dialled there is not simply a prefix and the number.
    code, trunk = f"(?:00)?{plan.country_code}", plan.national_prefix or ""
    bare = _WITHOUT_PREFIX.get(region, "")
    return re.compile(f"(?:{code}(?:{trunk})?|{trunk}|(?={bare}))(?:{forms})")


def cue_for(text: str, start: int, end: int) -> Cue:
    label = max(0, start - _LABEL_CHARS), start
    if _NO_WORDS.fullmatch(text, label[0], end + 3):  # In a table of numbers, this saves much time.
        return Cue.NONE
    if _PHONE_BEFORE.search(text, *label) or _PHONE_AFTER.match(text, end):
        return Cue.PHONE
    if _NUMBER_BEFORE.search(text, *label) or _UNIT_AFTER.match(text, end):
        return Cue.OTHER_NUMBER
    if _THING_BEFORE.search(text, *label):
        return Cue.OTHER_THING
    return Cue.NONE
