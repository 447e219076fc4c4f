"""HTML as a person sees it: what is shown apart stays apart."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_BLOCKS = (
    "address, article, aside, blockquote, br, caption, center, dd, details, div, dl, dt, fieldset, "
    "figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hr, legend, li, main, nav, "
    "ol, p, pre, section, summary, table, tr, ul"
)
# These stay on the line, and yet nobody reads them as one word with their neighbours.
_SET_APART = "td, th, button, label, option, small, sup, sub, del, ins, s, strike, img, [style]"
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
    for node in tree.css(_SET_APART):
        style = node.attributes.get("style") or ""
        if node.tag in ("span", "a", "b", "i", "em", "strong", "font", "u"):
            if not _STYLE_APART.search(style):
                continue
        elif node.tag == "sup" and _ORDINAL.fullmatch(node.text()):
            continue
        if _beside(node, "prev")[-1:].isalnum() and node.text()[:1].isalnum():
            node.insert_before({"sup": "^", "sub": "_"}.get(node.tag or "", " "))
        if _beside(node, "next")[:1].isalnum():
            node.insert_after(" ")
    return tree


def _beside(node: LexborNode | None, side: str) -> str:
    """The text just before or after a node, which may lie outside the node's parent."""
    while node is not None and (neighbour := getattr(node, side)) is None:
        node = node.parent
    return "" if node is None else neighbour.text() or ""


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
