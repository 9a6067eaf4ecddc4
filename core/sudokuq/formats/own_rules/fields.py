"""Which fields of a record may be its rules. Names decide, so a late one is found too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from sudokuq.formats.field_paths import follow
from sudokuq.formats.frame import SHARED, Key, name_of
from sudokuq.formats.own_rules.stated import KEYS
from sudokuq.formats.own_rules.unread import hides_rules
from sudokuq.formats.own_rules.vocabulary import READ, field_name, is_rule_field, names_the_kind

_LIKE_BOARDS = ("rules", "regions", "constraints", "cages", "sums")
#: Stands for the name of the field that the user chose for the rules.
CHOSEN = "(rules)"
#: For a table's fields beyond its header, into which a list of sums or variants may have spilled.
SPILLED = "(spilled)"
#: Holds the fields that have rules somewhere inside their text.
HIDING = "(hiding)"
Path = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class RuleFields:
    #: The name or the number of the field with the rules; `none` for no field at all.
    chosen: str | None = None
    #: A table's header.
    names: Sequence[str] = ()
    #: Where the chosen rules lie, if that is inside another field's value.
    inside: tuple[Key, Path] | None = None
    #: The fields with the board and its givens, beside which rules stand, and with its id.
    taken: Sequence[Key] = ()

    def looks_at(self, key: Key) -> bool:
        return self.chosen != "none" and key not in self.taken

    def path(self, key: Key) -> Path | None:
        """The field that this key is or lies in, and the way into it. None if it is no rule."""
        if not self.looks_at(key):
            return None
        if (isinstance(key, int) and self.chosen == str(key + 1)) or key in (self.inside or ())[:1]:
            return (CHOSEN,)
        if isinstance(key, int) and key >= len(self.names) and self._has_lists:
            return (SPILLED, str(key))
        return _path(self._name(key), self._parents, self.chosen)

    def is_no_board(self, key: Key) -> bool:
        """Whether it is rules, though it may have a digit for each cell."""
        return CHOSEN in (self.path(key) or ()) or holds_rules(self._name(key))

    def gathered(self, record: Mapping[Key, object]) -> dict[str, object]:
        """The record's fields that may be rules, with objects whole again."""
        found: dict[str, Any] = {}
        for key, whole in record.items():
            value = (
                follow(whole, self.inside[1]) if self.inside and key == self.inside[0] else whole
            )
            path = self.path(key) or self._hidden_path(key, value)
            if path and value is not None and not _is_blank(value):
                place = found
                for name in path[:-1]:
                    place = place.setdefault(name, {})
                    if not isinstance(place, dict):  # A table has both `rules` and `rules.size`.
                        place = found.setdefault(f"{path[0]} (2)", {})
                place[path[-1] if path[-1] not in place else f"{path[-1]} (2)"] = value
        return found

    def _hidden_path(self, key: Key, value: object) -> Path | None:
        if not (hides_rules(value) and self.looks_at(key)):
            return None
        return HIDING, self._name(key) or (f"field {key + 1}" if isinstance(key, int) else "")

    @cached_property
    def _has_lists(self) -> bool:
        return any(map(may_be_a_list, self.names))

    @cached_property
    def _parents(self) -> tuple[str, ...]:
        names = map(self._name, filter(None, self.taken))
        return tuple(sorted({"", *(name[: name.rfind(".") + 1] for name in names)}, reverse=True))

    def _name(self, key: Key) -> str:
        if isinstance(key, int):
            return self.names[key] if key < len(self.names) else ""
        return name_of(key)


def holds_rules(name: str) -> bool:
    return any(field_name(part) in _LIKE_BOARDS for part in name.split("."))


def may_be_a_list(name: str) -> bool:
    return holds_rules(name) or field_name(name) == "variants"


def may_be_rule(name: str) -> bool:
    return _path(name, ("",), None) is not None


def is_shared(name: str) -> bool:
    """Whether it applies to the records that it stands beside. `size` may be their number."""
    return may_be_rule(name) and field_name(name) != "size"


@lru_cache(4096)
def _path(name: str, parents: tuple[str, ...], chosen: str | None) -> Path | None:
    if chosen and f"{name}.".lower().startswith(f"{chosen}.".lower()):
        return (CHOSEN, *filter(None, name[len(chosen) :].split(".")))
    if (parts := name.split("."))[0] == SHARED:
        inner = _path(".".join(parts[1:]), ("",), chosen)
        return inner and (SHARED, *inner)
    for parent in filter(name.startswith, parents):
        head, *rest = parts[parent.count(".") :]
        plain = field_name(head)
        described = plain == "ruleset" or (plain == "rules" and not chosen)
        if plain in READ or described or names_the_kind(head) or is_rule_field(head):
            return (head, *rest)
    # Further from the board nothing is read, but what is plainly a rule is still named.
    for at, part in enumerate(parts[1:], 1):
        ours = field_name(part) == "rules" and not {*parts[at + 1 : at + 2]}.isdisjoint(KEYS)
        if ours or is_rule_field(part) or names_the_kind(part) or part in ("regions", "variants"):
            return (".".join(parts[: at + 1]), *parts[at + 1 :])
    return None


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value.strip()
