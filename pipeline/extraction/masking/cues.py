"""What the words around a number say about it, where its digits alone do not."""

import re
from enum import Enum, auto


class Cue(Enum):
    PHONE = auto()
    """It is called a phone number."""
    CONTACT = auto()
    """The passage is about reaching someone, or it has a line to itself, as in a signature."""
    NONE = auto()
    OTHER_THING = auto()
    """It follows a word such as `order`, which may or may not be what it numbers."""
    OTHER_NUMBER = auto()
    """It is called an order's number or the like, or is an amount or a part of a code."""


_PHONE = (
    r"(\b(tel|(tele)?phone|mobile|cell|call|dial|fax|whatsapp|wechat|wx|vx)\b"
    r"|电话|電話|手机|手機|致电|致電|座机|拨打|撥打|传真|微信)"
)
_PHONE_BEFORE = re.compile(
    rf"(?ai){_PHONE}( ?(me|us|on|at|is|no|number|号码|號碼|号|號|是|为))*[ .:#(-]*\Z"
)
_PHONE_AFTER = re.compile(rf"(?ai) ?(\(|is my |是我的?)({_PHONE}|number|号码|號碼)")
_CONTACT = re.compile(
    r"(?ai)phone|(?<![a-z])(tel|ph|mob|cell|call|dial|fax|ring|text|sms|reach|contact|whatsapp"
    r"|voicemail|number|mine|me (at|on)|thanks,|regards)|@"
    r"|电|電|手机|手機|联[系络]|聯[繫絡]|号码|號碼|打"
)
_THING = (
    r"(\b(order|invoice|tracking|ref|reference|sku|serial|transaction|receipt|isbn|ticket|case|po"
    r"|item|model|part|parcel|shipment|booking|confirmation|account|policy)s?"
    r"|[订运工]单|[訂運]單|快递|发票|合同|流水)"
)
_THING_BEFORE = re.compile(rf"(?a)((?i:{_THING}|编号|編號)( is|是|为|為)?[ :(]*|#|[A-Z]{{2}})\Z")
_NUMBER_BEFORE = re.compile(
    rf"(?a)((?i:{_THING}[ _]?(number|no\.?|id|code|#|[编編]?[号號])|[单單货][号號])"
    r"( is|是|为|為)?[ :#=\"]*|\b(?!ID|CC|VISA|AMEX|CARD|PH|MOB|QQ)[A-Z\d]*[A-Z]{2}-|[$£€¥￥] ?"
    r"|\d[a-f]+|\b\d[A-Z\d]*[A-Z])\Z"
)
_UNIT_AFTER = re.compile(r"(?ai) ?(元|美元|円|(usd|eur|gbp|cny|rmb|dollars|yuan|bytes)\b)")
_LABEL_CHARS, _PASSAGE_CHARS = 30, 60


def cue_for(text: str, start: int, end: int) -> Cue:
    label = max(0, start - _LABEL_CHARS), start
    if _PHONE_BEFORE.search(text, *label) or _PHONE_AFTER.match(text, end):
        return Cue.PHONE
    if _NUMBER_BEFORE.search(text, *label) or _UNIT_AFTER.match(text, end):
        return Cue.OTHER_NUMBER
    if _THING_BEFORE.search(text, *label):
        return Cue.OTHER_THING
    is_alone = not (text[max(0, start - 1) : start] + text[end : end + 1]).strip("\r\n")
    if is_alone or _CONTACT.search(text, max(0, start - _PASSAGE_CHARS), end + _PASSAGE_CHARS):
        return Cue.CONTACT
    return Cue.NONE
