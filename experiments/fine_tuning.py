"""What does fine-tuning gain on new pairs, and forget of the old ones, at each rate?

    python -m experiments.fine_tuning

The recipe fine-tune adapts the bundled model to the toy corpus. Both scores are BLEU by greedy
search on validation pairs. It prints the table of book/own-data.md.
"""

import tempfile
from pathlib import Path
from typing import Any

from transformer import Translator
from transformer.data.corpora.multi30k import multi30k
from transformer.data.toy import toy_corpus
from transformer.recipes.reading import load_recipe
from transformer.runs.run import train
from transformer.scoring import score

ROWS: dict[str, dict[str, Any]] = {
    **{str(rate): {"optimizer.peak_rate": rate} for rate in (3e-4, 5e-4, 1e-3, 3e-3)},
    "0.007, Muon": {
        "optimizer.peak_rate": 7e-3,
        "optimizer.name": "muon",
        "optimizer.weight_decay": 0.3,
    },
}
QUICKLY = {"evaluation.beam": 1, "evaluation.test": False, "machine.bleu_sentences": 0}


def report(name: str, translator: Translator) -> None:
    new = [(pair.source, pair.target) for pair in toy_corpus(200, "valid")]
    scores = []
    for pairs in (new, multi30k("valid")[:500]):
        sources, references = zip(*pairs, strict=True)
        scores.append(score(translator.translate(sources, beam=1), references).bleu)
    print("{:20} toy {:5.1f}   Multi30k {:5.1f}".format(name, *scores), flush=True)


def main() -> None:
    report("before fine-tuning", Translator.load())
    for name, changes in ROWS.items():
        with tempfile.TemporaryDirectory() as folder:
            train(load_recipe("fine-tune", changes | QUICKLY), run := Path(folder), quiet=True)
            report(name, Translator.load(run))


if __name__ == "__main__":
    main()
