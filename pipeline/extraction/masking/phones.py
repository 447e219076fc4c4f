"""Telling a phone number from other numbers, which no checksum does."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, ValidationResult

from pipeline.extraction.masking.cues import Cue

# These pass whether or not their range is in use, since new ranges open all the time.
_LAYOUTS = {
    "US": re.compile(r"(1[ .-]?)?(\([2-9]\d\d\) ?\d{3}[ .-]?|[2-9]\d\d([.-])\d{3}\3)\d{4}"),
    "GB": re.compile(r"07\d{3} ?\d{3} ?\d{3}|01\d{3} \d{3} ?\d{3}"),
    "CN": re.compile(r"1[3-9]\d([ -]?\d{4}){2}"),
}


def is_phone(written: str, cue: Cue, regions: Sequence[str]) -> bool:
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
    if any(layout.fullmatch(written) for region, layout in _LAYOUTS.items() if region in regions):
        return True
    if cue is Cue.PHONE:
        numbers = filter(None, (_parse(digits, region) for region in regions))
        return any(map(phonenumbers.is_possible_number, numbers))
    if len(groups) == 1 and cue is not Cue.CONTACT:
        # A third of all ten-digit numbers are in use in North America, which writes them in groups.
        regions = [each for each in regions if phonenumbers.country_code_for_region(each) != 1]
    return any(_is_dialled_in(region, groups) for region in regions)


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
    if not is_well_grouped and min(map(len, groups)) < 2:
        return False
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
    return re.compile(
        f"(?:(?:00)?{plan.country_code})?(?:{plan.national_prefix or ''})?(?:{forms})"
    )
