"""Text in, text out: a model, its vocabulary and a search."""

import logging
import math
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from transformer.data.batch import make_batch, pad
from transformer.data.batching import split_to_fit
from transformer.data.reading.text import tidy
from transformer.data.sentences import has_letters, sentences_in, truecased
from transformer.data.tokens import END
from transformer.data.vocabulary import SPACE_MARK, Vocabulary
from transformer.decoding.fast import fast_search
from transformer.decoding.search import Hypothesis, length_limits
from transformer.devices import choose_device
from transformer.errors import InputError
from transformer.files import user_path
from transformer.folder import save_model
from transformer.loading import BUNDLED, is_published, locate, open_model, source_language
from transformer.model.config import ModelConfig
from transformer.model.fast import use_fast_kernels
from transformer.model.recording import record_attention
from transformer.model.transformer import Transformer
from transformer.protocol import Model
from transformer.workers import parallel_map

log = logging.getLogger(__name__)

MAX_BEAM = 256


class Translation(NamedTuple):
    """One entry of an n-best list."""

    text: str
    score: float  # its log-probability, divided by the length penalty


class AttentionMaps(NamedTuple):
    """Every attention weight of one pair. Each tensor is (layers, heads, queries, keys)."""

    source: list[str]  # the encoder's tokens, ending in </s>
    target: list[str]  # the decoder's input, starting with <s>: position i predicts token i + 1
    encoder: Tensor  # source looks at source
    decoder: Tensor  # target looks at target
    cross: Tensor  # target looks at source


def check_search(beam: int, alpha: float, n: int = 1) -> None:
    if not 1 <= beam <= MAX_BEAM:
        raise InputError(f"beam must be between 1 and {MAX_BEAM}, not {beam}.")
    if not 0 <= alpha <= 10:
        raise InputError(f"alpha must be between 0 and 10, not {alpha}. The paper uses 0.6.")
    if not 1 <= n <= beam:
        raise InputError(f"A beam of {beam} gives between 1 and {beam} best translations, not {n}.")


def search_in_batches(
    translator: "Translator",
    sources: list[list[int]],
    beam: int,
    search: Callable[[list[int], Tensor, list[int]], list[list[Hypothesis]]],
    extra: int = 50,
) -> list[list[Hypothesis]]:
    """Call search(indices, source, limits) on batches of like length. Results keep their order."""
    device = next(translator.model.eval().parameters()).device
    lengths = np.array([len(source) + 1 for source in sources], dtype=int)
    order = lengths.argsort(kind="stable")

    def search_batch(piece: slice) -> list[list[Hypothesis]]:
        source = pad([[*sources[i], END] for i in order[piece]]).to(device)
        room = longest_sentence(translator.model.config)
        limits = [int(min(limit, room)) for limit in length_limits(source, extra)]
        return search(order[piece].tolist(), source, limits)

    pieces = list(split_to_fit(lengths[order], translator.batch_tokens // beam))
    found = list(chain.from_iterable(parallel_map(search_batch, pieces, device)))
    if not all(found):
        raise InputError("The model's scores are NaN: its weights are damaged or diverged.")
    return [found[place] for place in order.argsort()]


def longest_sentence(config: ModelConfig) -> float:
    """A learned table of positions must leave room for START or END."""
    return config.max_positions - 1 if config.learned_positions else math.inf


class Translator:
    """A trained model with its vocabulary. The model is put in eval mode, with fast kernels.

    Three options suit a model that was trained on single sentences of ordinary prose.
    `split_sentences` translates each sentence of a line on its own, by the rules of `language`.
    `truecase` respells a sentence that is in capitals or in title case. `copy_letterless` copies
    text without a letter, such as a number or a time. Each is also an attribute.
    """

    def __init__(
        self,
        model: Model,
        vocabulary: Vocabulary,
        max_length: int = 256,
        *,
        batch_tokens: int = 4096,
        split_sentences: bool = False,
        truecase: bool = False,
        copy_letterless: bool = False,
        language: str = "en",
    ) -> None:
        self.model: Any
        self.model = model
        self.vocabulary = vocabulary
        self.batch_tokens = batch_tokens  # source tokens times beam width, for each worker
        self.split_sentences, self.language = split_sentences, language
        self.truecase, self.copy_letterless = truecase, copy_letterless
        self.max_length = int(min(max_length, longest_sentence(model.config)))
        use_fast_kernels(self.model.eval())

    @classmethod
    def load(cls, folder: str | Path | None = None, device: str = "auto") -> "Translator":
        """Open a folder that `train` wrote or, without one, the bundled model for captions.

        "general" names the bundled model for everyday text and news, unless a folder has that name.
        A Marian model opens too: name its folder, or "hf:OWNER/NAME" on the Hugging Face hub.
        The three options for prose are on for the bundled models and the hub's, and otherwise off.
        """
        place, name = choose_device(device), folder or BUNDLED
        model, vocabulary, max_length = open_model(path := locate(name))
        prose = is_published(name)
        return cls(
            model.to(place),
            vocabulary,
            max_length,
            split_sentences=prose,
            truecase=prose,
            copy_letterless=prose,
            language=source_language(path),
        )

    def save(self, folder: str | Path, dtype: torch.dtype | None = None) -> None:
        """Write a model folder. With dtype=torch.float16 it is half the size."""
        save_model(user_path(folder), self.model, self.vocabulary, self.max_length, dtype)

    def translate(self, sentences: Iterable[str], beam: int = 4, alpha: float = 0.6) -> list[str]:
        """One line of text for each sentence, in order. A beam of 1 is greedy search."""
        return [best[0].text for best in self.n_best(sentences, 1, beam, alpha)]

    def n_best(
        self, sentences: Iterable[str], n: int = 4, beam: int = 4, alpha: float = 0.6
    ) -> list[list[Translation]]:
        """The n best translations of each sentence, best first. A blank one has only ""."""
        if isinstance(sentences, str):
            raise TypeError("Pass a list of sentences, even for one: translate([sentence]).")
        check_search(beam, alpha, n)
        rows = [self._segments(line) for line in sentences]
        sources = [segment for row in rows for segment in row if not isinstance(segment, str)]

        def search(chosen: list[int], source: Tensor, limits: list[int]) -> list[list[Hypothesis]]:
            return fast_search(self.model, source, limits, beam, alpha, n)

        found = iter(search_in_batches(self, sources, beam, search))
        return [self._join([s if isinstance(s, str) else next(found) for s in row]) for row in rows]

    @torch.no_grad()
    def attention(self, sentence: str, translation: str | None = None) -> AttentionMaps:
        """The weights with which the model reads a sentence and writes a translation of it."""
        if not isinstance(self.model, Transformer):
            raise InputError(f"Only a Transformer has these maps, not {type(self.model).__name__}.")
        if translation is None:
            translation = self.translate([sentence])[0]
        source = self.vocabulary.encode(tidy(sentence))
        target = self.vocabulary.target.encode(tidy(translation))
        batch = make_batch([source], [target]).to(self.model.embedding.weight.device)
        with record_attention(self.model) as weights:
            self.model(batch.source, batch.target)

        def layers(stack: str, kind: str) -> Tensor:
            chosen = [w for n, w in weights.items() if n.startswith(stack) and n.endswith(kind)]
            return torch.cat(chosen).cpu()

        return AttentionMaps(
            source=self.vocabulary.pieces(batch.source[0].tolist()),
            target=self.vocabulary.pieces(batch.target[0].tolist()),
            encoder=layers("encoder", "self_attention"),
            decoder=layers("decoder", "self_attention"),
            cross=layers("decoder", "cross_attention"),
        )

    def _segments(self, line: str) -> list[list[int] | str]:
        """What a line is made of: the ids of each piece to translate, and any text to copy."""
        prefix, text = self.vocabulary.split_language(tidy(line))
        segments: list[list[int] | str] = []
        for sentence in sentences_in(text, self.language) if self.split_sentences else [text]:
            if self.copy_letterless and not has_letters(sentence):
                segments.append(sentence)
            else:
                spelled = truecased(sentence, self.vocabulary) if self.truecase else sentence
                segments += self._parts(spelled, self.vocabulary.encode(prefix))
        return segments

    def _parts(self, sentence: str, language: list[int]) -> list[list[int]]:
        """A sentence's ids in pieces of at most `max_length`, each after any language token."""
        ids = self.vocabulary.encode(text := tidy(sentence))
        room = max(self.max_length - len(language), 1)
        if len(ids) <= room:
            return [language + ids] if ids else []
        log.warning(
            f"The line that begins {text[:30]!r} has {len(ids):,} tokens, more than the model's "
            f"{room}. It is translated in parts."
        )
        pieces, parts, start = self.vocabulary.pieces(ids), [], 0
        while start < len(ids):
            end = start + room
            gaps = [i for i in range(start + 1, min(end + 1, len(ids))) if SPACE_MARK in pieces[i]]
            stops = [i for i in gaps if pieces[i - 1][-1] in ".!?"]
            # Cut after the next sentence, or else between words, or else anywhere.
            end = stops[0] if stops else gaps[-1] if gaps and end < len(ids) else end
            parts.append(language + ids[start:end])
            start = end
        return parts

    def _join(self, segments: list[list[Hypothesis] | str]) -> list[Translation]:
        """The k-th best of a line joins the k-th best of its segments, and sums their scores."""
        searched = [segment for segment in segments if not isinstance(segment, str)]
        best = []
        for k in range(min(map(len, searched), default=1)):
            texts = [
                s if isinstance(s, str) else self.vocabulary.decode(s[k].tokens) for s in segments
            ]
            best.append(
                Translation(tidy(" ".join(texts)), sum((s[k].score for s in searched), 0.0))
            )
        return best
