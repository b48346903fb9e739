"""Choosing the two columns of a table that hold the sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from transformer.data.reading.headers import ASIDE, SOURCE, TARGET, language_named, spelled, words
from transformer.data.reading.text import excerpt, tidy
from transformer.errors import InputError

# Numbers and dates, identifiers such as s17, addresses, and the credits of manythings.org.
NOT_A_SENTENCE = re.compile(
    r"[\W\d_]*|(?=\D*\d)[A-Za-z\d_:.+-]*[A-Za-z\d]|https?://\S+|CC[- ]BY .*"
)
LANGUAGE_CODE = re.compile(r"[a-z]{2,3}([-_][A-Za-z]+)?")


@dataclass
class Column:
    """One column, as the first rows show it."""

    index: int
    name: str  # "" without a header
    values: list[str]  # those that are not blank

    def __str__(self) -> str:
        return f"{self.index + 1} ({excerpt(self.name, 30)})" if self.name else f"{self.index + 1}"

    @property
    def language(self) -> str:
        return language_named(self.name)

    def is_named(self, kind: set[str]) -> bool:
        return not kind.isdisjoint(words(self.name))

    def holds_text(self) -> bool:
        repeats = 2 * len(set(self.values)) <= len(self.values)
        if repeats and all(map(LANGUAGE_CODE.fullmatch, self.values)):
            return False
        return 2 * sum(not NOT_A_SENTENCE.fullmatch(v) for v in self.values) > len(self.values)

    def is_category(self) -> bool:
        """Whether the same few values come again and again."""
        return len(self.values) > 2 and len(set(self.values)) <= max(len(self.values) // 20, 1)


def columns_of(names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Column]:
    return [
        Column(at, tidy(name), [text for row in rows if row[at:] and (text := tidy(row[at]))])
        for at, name in enumerate(names)
    ]


def ask(problem: str, columns: list[Column]) -> InputError:
    filled = [column for column in columns if column.values]
    shown = [f'{column} "{excerpt(column.values[0], 24)}"' for column in filled[:12]]
    return InputError(
        f"{problem} Choose the source and the target, by number or name, with --columns SRC TGT.\n"
        f"Its columns begin: {', '.join(shown)}{', ...' * (len(filled) > 12)}"
    )


def find(wanted: str, columns: list[Column], path: str) -> Column:
    """A column by its number, its name, the last part of that name, or its language."""
    name, language = spelled(wanted), language_named(wanted)
    if name.isdecimal():
        found = [column for column in columns if str(column.index + 1) == name]
    else:
        found = (
            [c for c in columns if spelled(c.name) == name]
            or [c for c in columns if spelled(c.name).endswith(f".{name}")]
            or [c for c in columns if language and c.language == language and c.holds_text()]
        )
    if len(found) != 1:
        raise ask(f"{path} has {'more than one' if found else 'no'} column {wanted!r}.", columns)
    return found[0]


def choose(
    columns: list[Column], wanted: Sequence[str], languages: Sequence[str], path: str
) -> list[Column]:
    """The source and the target: as asked, or else the only two columns that could be meant."""
    if wanted:
        chosen = [find(name, columns, path) for name in wanted]
        if chosen[0] is chosen[1]:
            raise ask(f"The source and the target are both column {chosen[0]} of {path}.", columns)
        return chosen
    texts = [column for column in columns if column.holds_text() and not column.is_named(ASIDE)]
    # If a column with the right name is empty, another must not quietly take its place.
    named = [column for column in columns if column in texts or not column.values]
    source, target = map(language_named, languages)
    for sides in (
        [[c for c in named if code and c.language == code] for code in (source, target)],
        [[c for c in named if c.is_named(kind)] for kind in (SOURCE, TARGET)],
    ):
        if list(map(len, sides)) == [1, 1] and sides[0] != sides[1]:
            return sides[0] + sides[1]
    for two in ([c for c in named if c.language], texts, [c for c in texts if not c.is_category()]):
        if len(two) == 2:
            backwards = two[0].is_named(TARGET) or two[1].is_named(SOURCE)
            if bool(source) != bool(target) and (source or target) in (c.language for c in two):
                backwards = two[1].language == source if source else two[0].language == target
            return two[::-1] if backwards else two
    count = "more than two columns" if len(texts) > 2 else "fewer than two columns"
    raise ask(f"{path} has {count} of text.", columns)
