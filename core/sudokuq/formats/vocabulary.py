"""The words by which records and puzzles name rules."""

import re
from functools import lru_cache

from sudokuq.formats.names import words_of

BOX_SIDES = (("boxheight", "boxwidth"), ("boxrows", "boxcols"), ("boxrows", "boxcolumns"))
#: Fields that we read.
READ = {"size", "box", "regions", "constraints", "cages", "sums"}.union(*BOX_SIDES)
_BY_OUR_NAME = {
    "cage": "killer cage sumdoku",
    "region": "extraregion",
    "regions": "jigsaw irregular squiggly nonomino regionmap",
    "diagonal": "diagonal x",
    "windoku": "windoku hyper",
    "disjoint": "disjoint disjointgroup",
    "anti-knight": "antiknight",
    "anti-king": "antiking",
    "non-consecutive": "nonconsecutive",
    "thermometer": "thermo thermometer greaterthan inequality inequalitie",
    "maximum": "fortre",
    "clone": "clone",
    "arrow": "arrow",
    "sandwich": "sandwich sandwiche",
    "sum": "xv littlekiller",
    "difference": "kropki consecutive whitedot",
    "ratio": "blackdot",
    "whisper": "whisper germanwhisper",
    "palindrome": "palindrome",
    "renban": "renban",
    "between": "betweenline",
    "allowed": "oddeven evenodd parity odd even",
    "contains": "quadruple",
    "": "skyscraper samurai miracle asterisk argyle girandola centerdot antiqueen entropic xsum "
    "antidiagonal dutchwhisper regionsum zipper nabner lockout modular toroidal battenburg sukaku "
    "futoshiki kenken sujiken magicsquare yinyang fog frame outside chao",
}
#: Each with what must be among a board's rules for it to have been checked.
RULES = {word: ours for ours, words in _BY_OUR_NAME.items() for word in words.split()}
#: A field of such a name is a rule only if it lists cells, or says yes.
EVERYDAY = re.compile(
    "odd|even|difference|ratio|minimum|maximum|dot|clone|sum|constraint|hyper|consecutive|region"
    "|parity|modular|frame|outside|chao"
)
# These leave a board as it is, in the name of a kind of Sudoku and in the wording of its rules.
_PLAIN = re.compile(
    r"(?:sudoku|classic(?:al)?|standard|normal|regular|vanilla|plain|basic|traditional|usual"
    r"|ordinary|original|default|none|n/?a|nan|null|mini|very|simple|easy|medium|intermediate|hard"
    r"|expert|extreme|evil|daily|puzzle|board|grid|game|row|col|column|boxe?|block|and|the|a)s?"
)
_IN_THE_NORMAL_RULES = re.compile(
    r"(?:rule|appl(?:y|ie)|place|fill|put|contain|appear|ha(?:s|ve)|must|digit|number|cell|empty"
    r"|each|every|all|exactly|once|only|unique|same|in|into|within|with|from|so|that|of|or|is|it"
    r"|subgrid|region|square|just)s?"
)
_SAYS_NOTHING_NEW = re.compile(
    r"\b(?:(?:must|may|do|can) ?not repeat|(?:without|no) (?:repe|duplic)\w+"
    r"|1 ?(?:-|–|to|through) ?\d\d?|\d\d? ?[x×] ?\d\d?)\b|['\u2019]s\b"
)
_KIND = re.compile(
    r"(puzzle|sudoku|variant|game|)(type|kind|mode|category|variant|variation|name)s?"
)


def field_name(name: str) -> str:
    """One spelling for `box_width`, `boxWidth` and `Box Width`."""
    return re.sub(r" \(\d+\)$|[^a-z0-9]", "", name.lower())


@lru_cache(1024)
def rule_word(text: str) -> str:
    """One spelling for `Thermo Sudoku`, `is_thermo`, `thermos_9x9` and `thermo_lines`."""
    word = re.sub(r"^(?:is|has)|sudokus?|\d+[x×]\d+|[^a-z]", "", text[:40].lower()).rstrip("s")
    stem = re.sub(r"(?:line|clue|cell|dot|constraint|sum|map|cage)$", "", word).rstrip("s")
    return stem if word not in RULES and (stem in RULES or EVERYDAY.fullmatch(stem)) else word


def rule_in(name: str) -> str | None:
    """The word for the rule that a field is named after. `x` is more likely a coordinate."""
    words = [rule_word(name), *rules_named(" ".join(words_of(name)))[0].values()]
    return next((w for w in words if w in RULES and w != "x" and not EVERYDAY.fullmatch(w)), None)


def names_the_rules(name: str) -> bool:
    return not {"rule", "ruleset"}.isdisjoint(words_of(name)) or field_name(name) == "ruleset"


def names_the_kind(name: str) -> tuple[bool, bool]:
    """Whether this field may name a kind of Sudoku, as `type` may, and whether it surely does."""
    found = _KIND.fullmatch(field_name(name))
    if not found or (found[2] == "name" and found[1] != "variant"):
        return False, False
    return True, found[1] in ("puzzle", "sudoku", "variant") or found[2].startswith("varia")


def rules_named(label: str) -> tuple[dict[str, str], list[str]]:
    """The rules in `daily-killer`, as written and with their words; and what else it says."""
    words, named, rest = re.findall(r"[^\W_]+", _SAYS_NOTHING_NEW.sub(" ", label)), {}, []
    if rule_word(label) in RULES and len(label) <= 40:
        return {label: rule_word(label)}, []
    while words:
        pair = "-".join(words[:2])
        name = pair if rule_word(pair) in RULES and not _PLAIN.fullmatch(words[0]) else words[0]
        del words[: 1 + name.count("-")]
        if rule_word(name) in RULES:
            named[name] = rule_word(name)
        elif not (_PLAIN.fullmatch(name.lower()) or name.isdecimal()):
            rest.append(name)
    return named, rest


def states_a_rule(text: object) -> bool:
    """Whether these words say more than that the normal rules apply."""
    if not isinstance(text, str):
        items = text if isinstance(text, list) else ()
        return any(map(states_a_rule, items)) or (isinstance(text, dict) and bool(text))
    words = re.findall(r"[^\s.,;:!?()/*-]+", _SAYS_NOTHING_NEW.sub(" ", text.lower()))
    known = (_PLAIN.fullmatch(word) or _IN_THE_NORMAL_RULES.fullmatch(word) for word in words)
    return not (all(known) or text.strip().isdecimal())
