"""BLEU and chrF by sacreBLEU, and BLEU as the paper measured it."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Literal, NamedTuple, get_args

from transformer.errors import InputError

Tokenizer = Literal["13a", "intl", "zh", "char", "none", "ja-mecab"]  # those that download nothing
TOKENIZERS = get_args(Tokenizer)
WITHOUT_SPACES = {"zh": "zh", "ja": "char", "th": "char"}
HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
KANA = re.compile("[\u3041-\u30fa\uff66-\uff9d]")
SOUTH_EAST_ASIAN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")  # Thai to Khmer
ASCII_QUOTES = str.maketrans(dict.fromkeys("„“”«»", '"') | dict.fromkeys("‚‘’", "'"))


class Score(NamedTuple):
    """A corpus's scores, and what is needed to compare them with another's."""

    bleu: float
    chrf: float
    signature: str  # how the BLEU was computed
    sentences: int

    def __str__(self) -> str:
        return (
            f"BLEU {self.bleu:.2f}, chrF {self.chrf:.2f} "
            f"on {self.sentences:,} sentences ({self.signature})"
        )


def paper_tokens(lines: Sequence[str], language: str) -> list[str]:
    """Text as the paper scored it: ASCII quotes, Moses tokens, compounds split at hyphens."""
    from sacremoses import MosesTokenizer

    moses = MosesTokenizer(language)
    tokenised = (moses.tokenize(line.translate(ASCII_QUOTES), return_str=True) for line in lines)
    return [re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", line) for line in tokenised]


def fitting_tokenizer(language: str, references: Sequence[str]) -> str:
    """By the language or else by the script, since 13a takes a Chinese clause for one word."""
    if language in WITHOUT_SPACES:
        return WITHOUT_SPACES[language]
    text = "".join(references)
    han, kana, others = (len(script.findall(text)) for script in (HAN, KANA, SOUTH_EAST_ASIAN))
    if 3 * (han + kana + others) <= sum(map(str.isalpha, text)):
        return "13a"
    return "zh" if han > 10 * (kana + others) else "char"


def check_tokenizer(tokenize: str | None) -> None:
    if tokenize not in (None, *TOKENIZERS):
        raise InputError(f"tokenize must be one of {', '.join(TOKENIZERS)}, not {tokenize!r}.")
    if tokenize == "ja-mecab" and not (find_spec("MeCab") and find_spec("ipadic")):
        raise InputError('ja-mecab needs a dictionary. Run: pip install "sacrebleu[ja]"')


def score(
    hypotheses: Sequence[str],
    references: Sequence[str],
    *,
    language: str = "de",
    tokenize: str | None = None,
    paper: bool = False,
) -> Score:
    """Score plain text against one reference a line. `paper` changes BLEU only, never chrF."""
    from sacrebleu.metrics import BLEU, CHRF

    if isinstance(hypotheses, str) or isinstance(references, str):
        raise TypeError("Pass lists of sentences, even for one.")
    if len(hypotheses) != len(references) or not references:
        raise InputError(
            f"Cannot score {len(hypotheses):,} translations against {len(references):,} "
            "references. They must match line by line."
        )
    check_tokenizer(tokenize)
    if paper and tokenize:
        raise InputError("The paper's BLEU has its own tokeniser: ask for paper or for tokenize.")
    chrf = CHRF().corpus_score(hypotheses, [references]).score
    language = re.split("[-_]", language.lower())[0]  # zh-CN is scored as zh
    if paper:
        hypotheses = paper_tokens(hypotheses, language)
        references = paper_tokens(references, language)
        tokenize = "none"
    metric = BLEU(
        tokenize=tokenize or fitting_tokenizer(language, references), force=tokenize == "none"
    )
    bleu = metric.corpus_score(hypotheses, [references]).score
    signature = str(metric.get_signature())
    if paper:
        signature = signature.replace("tok:none", f"tok:paper-{language}")
    return Score(bleu, chrf, signature, len(references))
