"""When two spellings are certainly one name, and when one is a short form of the other."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from pipeline.extraction.masking.plain import to_simplified

Sort: TypeAlias = Literal["person", "organization", "thing", "unknown"]

_HAN = "\u3400-\u9fff"
# Only forms that end no person's or place's name, which rules out such as AS, Sal and Teo.
_LEGAL_FORMS = (
    "ab|ag|bhd|bv|co|company|corp|corporation|cos|gmbh|inc|incorporated|kg|kgaa|kk|limited|llc|"
    "llp|lp|ltd|ltda|nv|oy|oyj|plc|pte|pty|pvt|sa|sarl|sdn|se|spa|srl"
)
_LEGAL_SUFFIX = re.compile(
    rf"((?<=\w\w|\w[+#])|(?<=\w \w))(( and)? ({_LEGAL_FORMS}))+$"
    r"|(?<=\w\w) ?((股份)?有限(责任)?)?(公司|株式会社)$"
)
# These also end the names of products and places, as in iPhone SE and Denver, CO.
_OTHER_ENDINGS: dict[Sort, tuple[str, ...]] = {
    "unknown": (" kg", " lp", " se", " spa"),
    "thing": (" kg", " lp", " se", " spa", " ab", " co", " limited", " nv", " sa"),
}
_SILENT = re.compile(r"['’`]|(?<!\d)\.|\.(?!\d)")
_WORD = re.compile(rf"[{_HAN}]|[^\s{_HAN}]+")
_GAP_BESIDE_HAN = re.compile(rf"(?<=[{_HAN}]) | (?=[{_HAN}])")
_LINKING_WORDS = {"and", "de", "for", "of", "the"}
# What a company adds to its brand. Any other word may make another body, as in 中国银行业协会.
_TRADE = re.compile(
    "(?: ?(?:group|holdings?|industries|international|energy|technolog(?:y|ies)|systems|motors?|"
    "electronics|pharmaceuticals|集团|控股|科技|技术|股份))+"
)
_SURNAME = re.compile(r"(?:(?:van|von|der|den|de|del|di|da|la|le|al|bin) )*[^\s]{2,}")
_GENERATIONS = {"jr", "sr", "junior", "senior", "ii", "iii", "iv"}
_SORTS: dict[str, Sort] = {
    **dict.fromkeys(("", "other", "misc", "unknown", "entity", "其他"), "unknown"),
    **dict.fromkeys(("person", "per", "people", "人物", "人名"), "person"),
    **dict.fromkeys(("organization", "organisation", "org", "company"), "organization"),
    **dict.fromkeys(("机构", "组织", "公司"), "organization"),
}


class Spelling(NamedTuple):
    folded: str
    """Without the differences of width, case, punctuation and Traditional characters."""
    key: str
    """Also without a legal suffix. Names of one type with one key are the same."""
    words: tuple[str, ...]
    """The key's, where each Chinese character is one."""
    sort: Sort
    is_capitals: bool

    @property
    def has_legal_suffix(self) -> bool:
        return self.key != self.folded

    @property
    def acronyms(self) -> set[str]:
        if len(self.words) < 2:
            return set()
        meant = (
            [w for w in words if w not in _LINKING_WORDS]
            for words in (self.words, self.folded.split())
        )
        return {"".join(word[0] for word in words) for words in meant if len(words) > 1}


@lru_cache(maxsize=50_000)
def spelling_of(name: str, type: str) -> Spelling:
    sort, plain = _SORTS.get(type.casefold(), "thing"), unicodedata.normalize("NFKC", name)
    text = plain if plain.isascii() else to_simplified().convert(plain)
    # A full stop before a word parts it from an initial or from "Co", as in "Co.,Ltd".
    text = _SILENT.sub("", re.sub(r"\.(?=[^\W\d]{2})", " ", text.casefold())).replace("&", " and ")
    spaced = "".join(" " if _is_punctuation(each) else each for each in text)
    folded = _GAP_BESIDE_HAN.sub("", " ".join(spaced.split())).removeprefix("the ") or plain
    is_whole = sort == "person" or folded.endswith(_OTHER_ENDINGS.get(sort, ()))
    key = folded if is_whole else _without_suffix(folded)
    return Spelling(folded, key, tuple(_WORD.findall(key)), sort, plain.isupper())


def is_short_form(short: Spelling, long: Spelling) -> bool:
    """Whether `short`, in a document that has both, certainly stands for `long`."""
    count = len(short.words)
    if short.has_legal_suffix or not 0 < count < len(long.words) or len(short.key) < 2:
        return False
    if short.is_capitals and short.key in long.acronyms:
        return True
    # York is not New York, an iPhone is not an iPhone 15, and 王明 is not 王明华.
    if long.sort == "person":
        is_surname = _SURNAME.fullmatch(short.key) and short.key not in _GENERATIONS
        return bool(is_surname) and long.key.endswith(f" {short.key}")
    is_company = long.sort == "organization" or (long.sort == "unknown" and long.has_legal_suffix)
    begins_it = long.words[:count] == short.words
    return is_company and begins_it and bool(_TRADE.fullmatch(long.key, len(short.key)))


def _without_suffix(folded: str) -> str:
    spaced = re.sub(rf"(?<=[{_HAN}])(?=[a-z])", " ", folded)
    bare = _LEGAL_SUFFIX.sub("", spaced, count=1)
    return folded if bare in _LINKING_WORDS else _GAP_BESIDE_HAN.sub("", bare)


def _is_punctuation(character: str) -> bool:
    """Whether a character is only punctuation. C# is not C, nor 3.5 the same as 3 5."""
    return unicodedata.category(character)[0] in "PC" and character not in "#."
