"""What a job keeps from the provider."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from pipeline.errors import UsageError

KINDS = ("email", "phone", "card", "national_id", "iban")
USUAL_REGIONS = ("CN", "GB", "US")


class Mask(NamedTuple):
    kinds: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    """Columns whose values are masked wherever they stand."""
    regions: tuple[str, ...] = ()
    """Whose national forms of phone numbers are found. With none, the usual ones'."""

    @classmethod
    def of(cls, kinds: Iterable[str], fields: Iterable[str], regions: Iterable[str]) -> Self:
        """Build a mask from what a user wrote. Each kind or region may be several, with commas."""
        kinds = {kind.lower() for kind in split_words(kinds)}
        if unknown := kinds.difference(KINDS):
            raise UsageError(f"There is no mask {min(unknown)!r}: choose among {', '.join(KINDS)}.")
        codes = {code.upper().replace("UK", "GB") for code in split_words(regions)}
        if codes:
            from phonenumbers import SUPPORTED_REGIONS

            if unknown := codes - SUPPORTED_REGIONS:
                raise UsageError(f"{min(unknown)} is no phone region: write codes such as CN,DE.")
        return cls(*(tuple(sorted(set(each))) for each in (kinds, fields, codes)))

    @classmethod
    def loaded(cls, stored: Iterable[Iterable[str]] | None) -> Self:
        return cls(*map(tuple, stored or ()))

    def __bool__(self) -> bool:
        return bool(self.kinds or self.fields)

    def __or__(self, other: "Mask") -> "Mask":
        return Mask(*(tuple(sorted({*a, *b})) for a, b in zip(self, other, strict=True)))


def split_words(written: Iterable[str]) -> list[str]:
    return re.findall(r"[^\s,，]+", ",".join(written))
