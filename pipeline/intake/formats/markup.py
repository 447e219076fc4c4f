"""HTML as a person sees it: what is shown apart stays apart."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_BLOCKS = (
    "address, article, aside, blockquote, br, caption, center, dd, details, div, dl, dt, fieldset, "
    "figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hr, legend, li, main, nav, "
    "ol, p, pre, section, summary, table, tr, ul"
)
# These stay on the line, and yet nobody reads them as one word with their neighbours.
_SET_APART = ("sup", "sub", "small", "del", "ins", "s", "strike", "button", "label", "option")
_MAY_STAND_APART = ", ".join(
    (*_SET_APART, "div, a, b, code, em, font, i, mark, span, strong, time, u, [style]")
)
_FARTHEST_NEIGHBOUR = 10
_STYLE_APART = re.compile(
    r"display\s*:\s*(?!inline\s*(;|$))|vertical-align\s*:\s*(?!baseline)|float\s*:|line-through",
    re.I,
)
_STYLE_HIDDEN = re.compile(r"(?<![\w-])display\s*:\s*none", re.I)
_STYLE_PARTS_CHILDREN = re.compile(r"display\s*:\s*(inline-)?(flex|grid)", re.I)
_AT_A_NUMBER = re.compile(r"\d[\dA-Z]|[a-zA-Z]\d")
_ORDINAL = re.compile("st|nd|rd|th|er?|ème|re")
_BREAK = "\u2029"


def parse(html: str) -> LexborHTMLParser:
    """Parse what HTML shows, with a sign wherever only the markup parts two words or numbers.

    `$19<sup>99</sup>` becomes `$19^99`, and `<del>20</del>15` becomes `20 15`.
    """
    tree = LexborHTMLParser(html)
    for node in reversed(tree.css("body :is([hidden], [style])")):
        if "hidden" in node.attributes or _STYLE_HIDDEN.search(_style(node)):
            node.decompose()
    # A superscript's sign goes in first, or a space around it would take its place.
    for node in (*tree.css("sup, sub"), *tree.css(f":is({_MAY_STAND_APART})")):
        if _runs_into(node, "prev"):
            node.insert_before({"sup": "^", "sub": "_"}.get(node.tag or "", " "))
        if _runs_into(node, "next"):
            node.insert_after(" ")
    return tree


def _runs_into(node: LexborNode, side: str) -> bool:
    """Whether a node's text touches a neighbour's, from which a reader would tell it apart."""
    if (neighbour := _neighbour(node, side)) is None:
        return False
    own, other = node.text(), neighbour.text()
    seam = other[-1:] + own[:1] if side == "prev" else own[-1:] + other[:1]
    if len(seam) < 2 or not seam.isalnum() or (node.tag == "sup" and _ORDINAL.fullmatch(own)):
        return False
    if node.tag in (*_SET_APART, "div") or _STYLE_APART.search(_style(node)):
        return True
    if node.tag == neighbour.tag == "a" or _STYLE_PARTS_CHILDREN.search(_style(node.parent)):
        return True
    # Editors cut words into spans anywhere, but a number ends where its look changes.
    return bool(_AT_A_NUMBER.fullmatch(seam)) and _look(node) != _look(neighbour)


def _neighbour(node: LexborNode, side: str) -> LexborNode | None:
    """The nearest node with text on that side, which may lie outside the node's parent."""
    for _ in range(_FARTHEST_NEIGHBOUR):
        if (sibling := node.prev if side == "prev" else node.next) is None:
            if node.parent is None:
                break
            node = node.parent
        elif not (node := sibling).is_comment_node and node.text():
            return node
    return None


def _look(node: LexborNode) -> list[str | None]:
    attributes = node.attributes if node.is_element_node else {}
    tag = node.tag if node.is_element_node and node.tag not in ("span", "font") else None
    return [tag, *(attributes.get(name) for name in ("class", "style", "size"))]


def _style(node: LexborNode | None) -> str:
    return (node and node.attributes.get("style")) or ""


def visible_text(html: str) -> str:
    """All the words that are shown, with a line for each block."""
    tree = parse(html)
    tree.strip_tags(["script", "style", "title", "template"], recursive=True)
    for block in tree.css("pre, [style*='white-space'][style*='pre']"):
        for node in [each for each in block.traverse(include_text=True) if each.is_text_node]:
            node.replace_with(node.text().replace("\n", _BREAK))
    for selector, gap in ((_BLOCKS, _BREAK), ("td, th", " ")):
        for node in tree.css(selector):
            node.insert_before(gap)
            node.insert_after(gap)
    lines = (" ".join(line.split()) for line in tree.text().split(_BREAK))
    return "\n".join(filter(None, lines))
