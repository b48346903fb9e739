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
        self.target = MarianVocabulary(target, tokens) if target else self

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

    def split_language(self, text: str) -> tuple[str, str]:
        found = LANGUAGE.match(text) if self.languages else None
        return (found[0], text[found.end() :].lstrip()) if found else ("", text)


def target_side(vocabulary: Vocabulary) -> Vocabulary:
    """`vocabulary.target`, by its first name."""
    return vocabulary.target
