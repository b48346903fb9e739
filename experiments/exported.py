"""Does the bundled model translate alike in other libraries?

    python -m experiments.exported

It is exported, and translates Multi30k's test 2016 by greedy search in each, through the exported
tokeniser and with our limit on the length. It writes transformer/results/exported.json.
"""

import json
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import sentencepiece
import torch

from experiments.record import provenance
from transformer import Translator
from transformer.data.corpora.multi30k import multi30k
from transformer.data.reading.text import Pair, tidy
from transformer.data.tokens import PAD
from transformer.files import sha256
from transformer.heads.pruning import as_batches
from transformer.interop import export
from transformer.results import FOLDER
from transformer.scoring import score
from transformer.translator import BUNDLED

EXTRA = 50  # an output may be this many tokens longer than its input


def by_length(sources: list[Any], translate: Callable[[list[Any]], list[str]]) -> list[str]:
    """Both libraries take one limit for a whole batch, so each batch has sources of one length."""
    groups = defaultdict(list)
    for number, source in enumerate(sources):
        groups[len(source)].append(number)
    found: dict[int, str] = {}
    for numbers in groups.values():
        found.update(zip(numbers, translate([sources[n] for n in numbers]), strict=True))
    return [found[number] for number in range(len(sources))]


def in_ctranslate2(folder: Path, lines: Sequence[str], compute_type: str = "float32") -> list[str]:
    import ctranslate2

    engine = ctranslate2.Translator(str(folder), compute_type=compute_type, intra_threads=1)
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "sentencepiece.model"))

    def translate(batch: list[list[str]]) -> list[str]:
        limit = len(batch[0]) + EXTRA
        results = engine.translate_batch(batch, beam_size=1, max_decoding_length=limit)
        return [tidy(pieces.decode(result.hypotheses[0])) for result in results]

    texts = [unicodedata.normalize("NFC", tidy(line)) for line in lines]
    return by_length(pieces.encode(texts, out_type=str), translate)


def open_in_transformers(folder: Path) -> tuple[Any, Any]:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    return AutoModelForSeq2SeqLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def in_transformers(model: Any, tokenizer: Any, lines: Sequence[str]) -> list[str]:
    def translate(batch: list[list[int]]) -> list[str]:
        limit = len(batch[0]) + EXTRA + 1  # the source counts its END; the output, START too
        outputs = model.generate(torch.tensor(batch), max_length=limit, num_beams=1)
        return tokenizer.batch_decode(outputs, skip_special_tokens=True)

    return by_length(tokenizer(list(lines))["input_ids"], translate)


@torch.no_grad()
def largest_gap(ours: Translator, theirs: Any, pairs: Sequence[Pair]) -> float:
    """The most by which any logit differs, with the references as the decoder's input."""
    gaps = []
    for source, target, real, _ in as_batches(ours.vocabulary, pairs):
        other = theirs(source, source != PAD, decoder_input_ids=target).logits
        gaps.append((ours.model(source, target) - other).flatten(0, 1)[real].abs().max().item())
    return max(gaps)


def main() -> None:
    result = {"command": "python -m experiments.exported", **provenance()}
    translator, pairs = Translator.load(device="cpu"), multi30k("test")
    english, german = zip(*pairs, strict=True)
    outputs = {"ours": translator.translate(english, beam=1)}
    with tempfile.TemporaryDirectory() as name:
        folder = export("ctranslate2", Path(name, "ctranslate2"))
        for kind in ("float32", "int8"):
            outputs[f"CTranslate2 {kind}"] = in_ctranslate2(folder, english, kind)
        model, tokenizer = open_in_transformers(export("transformers", Path(name, "transformers")))
        outputs["transformers"] = in_transformers(model, tokenizer, english)
        gap = largest_gap(translator, model, pairs)
    rows = {}
    for program, lines in outputs.items():
        scores, same = score(lines, german), sum(map(str.__eq__, lines, outputs["ours"]))
        rows[program] = {"bleu": round(scores.bleu, 2), "chrf": round(scores.chrf, 2), "same": same}
    result |= {
        "versions": {name: version(name) for name in ("ctranslate2", "transformers")},
        "weights_sha256": sha256(BUNDLED / "model.safetensors"),
        "set": "Multi30k test 2016",
        "sentences": len(pairs),
        "signature": scores.signature,
        "beam": 1,
        "programs": rows,
        "largest_logit_gap": float(f"{gap:.2g}"),
    }
    (FOLDER / "exported.json").write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
    print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()
