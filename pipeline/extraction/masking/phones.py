"""Telling a phone number from other numbers, which no checksum does."""

import re
from collections.abc import Sequence

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, ValidationResult

PHONE_CUE = re.compile(
    r"(?ai)(\b(tel|(tele)?phone|mobile|cell|call|dial|fax|whatsapp|wechat|wx|vx)\b"
    r"|电话|電話|手机|手機|致电|致電|座机|拨打|撥打|传真|微信)"
    r"( ?(me|us|on|at|is|no|number|号码|號碼|号|號|是|为))*[ .:#(-]*$"
)
_NORTH_AMERICAN = re.compile(r"(1[ .-]?)?(\([2-9]\d\d\) ?\d{3}[ .-]?|[2-9]\d\d([.-])\d{3}\3)\d{4}")
_BRITISH_MOBILE = re.compile(r"07\d{3} \d{3} ?\d{3}")


def is_phone(written: str, before: str, regions: Sequence[str]) -> bool:
    """A plus sign, a telling layout or a word such as `tel` asks only for a possible length.

    Any other number must be in use in one of the regions, and written as it is dialled there.
    """
    groups = re.findall(r"\d+", written)
    digits = "".join(groups)
    if "+" in written or (digits.startswith("00") and len(groups) > 1):
        number = _parse("+" + digits.removeprefix("00"), None)
        return bool(number and _is_whole(number)) and not re.fullmatch(r"\+\d+\.\d\d?", written)
    if written.count(".") == 1 and len(groups) == 2:
        return False
    if ("US" in regions and _NORTH_AMERICAN.fullmatch(written)) or (
        "GB" in regions and _BRITISH_MOBILE.fullmatch(written)
    ):
        return True
    numbers = filter(None, (_parse(digits, region) for region in regions))
    if PHONE_CUE.search(before):
        return any(map(phonenumbers.is_possible_number, numbers))
    return any(_is_whole(number) and _is_as_dialled(number, groups) for number in numbers)


def _parse(digits: str, region: str | None) -> PhoneNumber | None:
    try:
        return phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return None


def _is_whole(number: PhoneNumber) -> bool:
    return phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE


def _is_as_dialled(number: PhoneNumber, groups: list[str]) -> bool:
    if not phonenumbers.is_valid_number(number):
        return False
    usual = re.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    digits, code = "".join(groups), str(number.country_code)
    if digits not in ("".join(usual), *(f"{p}{code}{number.national_number}" for p in ("", "00"))):
        return False
    # Without a trunk prefix, a row of short numbers could add up to a phone number by chance.
    is_well_grouped = min(map(len, groups[groups[0] == code :])) >= 3 and (
        len(groups[-1]) >= 4 or len(digits) > 10
    )
    return digits.startswith("0") or groups == usual or is_well_grouped
