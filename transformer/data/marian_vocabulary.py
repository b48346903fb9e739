"""The vocabulary of a Marian model: a piece model for each language, and one list of tokens."""

import re
import unicodedata
from collections.abc import Sequence

from transformer.data.tokens import END, UNKNOWN
from transformer.data.vocabulary import SPACE_MARK, Vocabulary
from transformer.errors import InputError

LANGUAGE = re.compile(r">>[^\s<>]+<<")  # such as >>de<<, which asks for German


class MarianVocabulary(Vocabulary):
    """It cuts text as the source language is cut, and `target` as the other is.

    The ids are places in `tokens`, whose first four are ours. The piece models' own go unused.
    """

    def __init__(self, model: bytes, tokens: list[str], target: bytes | None = None) -> None:
        super().__init__(model)
        self.tokens = tokens
        self.ids = {token: i for i, token in enumerate(tokens) if i > END and token}
        self.languages = sorted(filter(LANGUAGE.fullmatch, self.ids))
        self.target: MarianVocabulary = MarianVocabulary(target, tokens) if target else self

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        """The ids of a text, which may begin with a language token. Some may be UNKNOWN."""
        text, pieces = unicodedata.normalize("NFC", text), []
        if self.languages and (language := LANGUAGE.match(text)):
            if language[0] not in self.ids and self.target is not self:
                known = " ".join(self.languages[:20]) + " ..." * (len(self.languages) > 20)
                raise InputError(f"This model has no language {language[0]}. It has {known}")
            text, pieces = text[language.end() :], [language[0]]
        pieces += self.processor.encode(text, out_type=str)
        return [self.ids.get(piece, UNKNOWN) for piece in pieces]

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.encode(text) for text in texts]

    def spell(self, text: str) -> list[int]:
        return [self.ids.get(f"<0x{byte:02X}>", UNKNOWN) for byte in text.encode()]

    def decode(self, ids: Sequence[int]) -> str:
        """The text of some ids. As in transformers, UNKNOWN leaves no trace either."""
        text = self.target.processor.decode_pieces(self.pieces([i for i in ids if i > END]))
        return text.replace(SPACE_MARK, " ").strip()  # the other language's pieces keep the mark

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [self.tokens[i] for i in ids]


def target_side(vocabulary: Vocabulary) -> Vocabulary:
    """The vocabulary that cuts a translation into tokens. Ours serves both languages."""
    return vocabulary.target if isinstance(vocabulary, MarianVocabulary) else vocabulary


def split_language(vocabulary: Vocabulary, ids: list[int]) -> tuple[list[int], list[int]]:
    """A sentence's language token, if it has one, and the rest of it."""
    languages = vocabulary.languages if isinstance(vocabulary, MarianVocabulary) else []
    count = sum(piece in languages for piece in vocabulary.pieces(ids[:1]))
    return ids[:count], ids[count:]


def language_prefix(vocabulary: Vocabulary, text: str) -> tuple[str, str]:
    """As `split_language`, but for text. The prefix ends in a space, unless there is none."""
    has_languages = isinstance(vocabulary, MarianVocabulary) and vocabulary.languages
    found = LANGUAGE.match(text) if has_languages else None
    return (f"{found[0]} ", text[found.end() :].lstrip()) if found else ("", text)
