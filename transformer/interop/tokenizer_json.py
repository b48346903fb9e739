"""Our vocabulary as the tokenizer.json of Hugging Face's tokenizers.

Marian's own tokeniser would do for plain text. But it neither tidies nor applies NFC, and it takes
a line that begins with ">>" for a language token.
"""

from typing import Any

from transformer.data.reading.text import GAPS
from transformer.data.tokens import END, PAD, START, UNKNOWN
from transformer.data.vocabulary import SPACE_MARK, Vocabulary

BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that str.strip removes


def replace(pattern: str, content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


TIDY = [replace(GAPS.pattern, " "), replace(rf"\A[{BLANKS}]+|[{BLANKS}]+\z", "")]


def merges(vocabulary: Vocabulary) -> list[list[str]]:
    """SentencePiece joins any two tokens that spell a third, the best-scored first."""
    processor = vocabulary.processor
    learned = [i for i in range(END + 1, len(vocabulary)) if not processor.is_byte(i)]
    pieces = vocabulary.pieces(sorted(learned, key=lambda i: -processor.get_score(i)))
    known = set(pieces)
    halves = ([piece[:cut], piece[cut:]] for piece in pieces for cut in range(1, len(piece)))
    return [pair for pair in halves if known.issuperset(pair)]


def closing(end: str) -> dict[str, Any]:
    """The step that puts END after a sentence."""
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    last = {"SpecialToken": {"id": end, "type_id": 0}}
    return {
        "type": "TemplateProcessing",
        "single": [first, last],
        "pair": [first, second, last],
        "special_tokens": {end: {"id": end, "ids": [END], "tokens": [end]}},
    }


def tokenizer_json(vocabulary: Vocabulary) -> dict[str, Any]:
    """`tidy` and `Vocabulary.encode` on the way in; `decode` and `tidy` on the way out."""
    tokens = vocabulary.pieces(range(len(vocabulary)))
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    marks = [{"type": "Prepend", "prepend": " "}, replace(" ", SPACE_MARK)]
    joins = [replace(SPACE_MARK, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": i, "content": tokens[i], "special": True} | off
            for i in (PAD, UNKNOWN, START, END)
        ],
        "normalizer": {"type": "Sequence", "normalizers": [*TIDY, {"type": "NFC"}, *marks]},
        "post_processor": closing(tokens[END]),
        "decoder": {"type": "Sequence", "decoders": [*joins, *TIDY]},
        "model": {
            "type": "BPE",
            "unk_token": tokens[UNKNOWN],
            "byte_fallback": True,
            "vocab": {token: i for i, token in enumerate(tokens)},
            "merges": merges(vocabulary),
        },
    }
