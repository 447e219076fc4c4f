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
_FARTHEST_NEIGHBOUR = 10
_STYLE_APART = re.compile(
    r"display\s*:\s*(?!inline\s*(;|$))|vertical-align\s*:\s*(?!baseline)|float\s*:|line-through",
    re.I,
)
_STYLE_HIDDEN = re.compile(r"(?<![\w-])display\s*:\s*none", re.I)
_ORDINAL = re.compile("st|nd|rd|th|er?|ème|re")
_BREAK = "\u2029"


def parse(html: str) -> LexborHTMLParser:
    """Parse HTML, with a sign wherever only the markup parts two words or numbers.

    `$19<sup>99</sup>` becomes `$19^99`, and `<del>20</del>15` becomes `20 15`.
    """
    tree = LexborHTMLParser(html)
    for node in tree.css(f":is({', '.join(_SET_APART)}, span, font, [style])"):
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
    if node.tag in _SET_APART or _STYLE_APART.search(node.attributes.get("style") or ""):
        return True
    # Editors cut text into spans anywhere, but digits that look different are two numbers.
    return seam.isdigit() and _look(node) != _look(neighbour)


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
    return [attributes.get(name) for name in ("class", "style", "size")]


def visible_text(html: str) -> str:
    """All the words that are shown, with a line for each block."""
    tree = parse(html)
    tree.strip_tags(["script", "style", "title", "template"], recursive=True)
    for node in reversed(tree.css("body [hidden], body [style]")):
        style = node.attributes.get("style") or ""
        if "hidden" in node.attributes or _STYLE_HIDDEN.search(style):
            node.decompose()
    for block in tree.css("pre, [style*='white-space'][style*='pre']"):
        for node in [each for each in block.traverse(include_text=True) if each.is_text_node]:
            node.replace_with(node.text().replace("\n", _BREAK))
    for selector, gap in ((_BLOCKS, _BREAK), ("td, th", " ")):
        for node in tree.css(selector):
            node.insert_before(gap)
            node.insert_after(gap)
    lines = (" ".join(line.split()) for line in tree.text().split(_BREAK))
    return "\n".join(filter(None, lines))
