"""Parse NLTK's sample of the Penn Treebank, by the commands that the full treebank takes.

    python -m experiments.parsing --out runs/parsing [--test]

trains the recipe wsj-sample and prints its score on the validation files. With --test it then
scores the test files and writes transformer/results/parsing.json. Run it again to resume.
The sample is (C) LDC 1995, for non-commercial use, so the result holds none of its sentences.
"""

import argparse
import json
import sys
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from experiments.record import provenance
from transformer import cli
from transformer.data.download import fetch
from transformer.parsing import command
from transformer.parsing.parser import EXTRA, Parse, Parser
from transformer.parsing.scoring import score_trees
from transformer.parsing.symbols import linearise, meaning
from transformer.parsing.treebank import read_tree, read_trees
from transformer.parsing.trees import Tree, right_branching
from transformer.results import FOLDER
from transformer.training.metrics import read_metrics
from transformer.training.recipe_file import load_recipe

URL = (
    "https://raw.githubusercontent.com/nltk/nltk_data/"
    "5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora/treebank.zip"
)
SHA256 = "9da92d76c3666cfb6cddeaed0f7e86b344cce0f0928a286d439e555f19c37399"
# A file is an article, and the sentences of an article resemble one another.
FILES = {"train": range(1, 160), "valid": range(160, 180), "test": range(180, 200)}
# Sentences to draw, written for the book. Their trees are model-labelled.
OWN = [
    "(S (NP (DT The) (NN company)) (VP (VBD sold) (NP (PRP$ its) (JJ oldest) (NN factory))"
    " (PP (IN in) (NP (NNP March)))) (. .))",
    "(S (NP (NNS Analysts)) (VP (VBD said) (SBAR (IN that) (S (NP (DT the) (NN bank))"
    " (VP (MD would) (VP (VB raise) (NP (PRP$ its) (NNS rates))))))) (. .))",
    "(S (NP (NP (DT The) (NN price)) (PP (IN of) (NP (NN steel)))) (VP (VBZ has)"
    " (VP (VBN fallen) (PP (IN for) (NP (CD three) (NNS years))))) (. .))",
    "(S (NP (PRP She)) (VP (VBD bought) (NP (DT the) (NN house))"
    " (PP (IN with) (NP (DT a) (NN loan)))) (. .))",
    "(S (NP (PRP She)) (VP (VBD bought) (NP (NP (DT the) (NN house))"
    " (PP (IN with) (NP (DT a) (NN garden))))) (. .))",
    "(S (NP (NP (DT The) (NN goat)) (SBAR (WHNP (WDT that)) (S (NP (PRP we)) (VP (VBD fed)))))"
    " (VP (VBZ sleeps) (PP (IN behind) (NP (DT the) (NN barn)))) (. .))",
    "(SBARQ (WHADVP (WRB Why)) (SQ (VBD did) (NP (DT the) (NN board))"
    " (VP (VB reject) (NP (DT the) (NN offer)))) (. ?))",
]


def unpack(out: Path) -> None:
    """A folder of tree files for each part of the sample."""
    with zipfile.ZipFile(fetch("treebank/treebank.zip", URL, SHA256)) as archive:
        for part, numbers in FILES.items():
            (out / part).mkdir(parents=True, exist_ok=True)
            for name in (f"wsj_{number:04}.mrg" for number in numbers):
                (out / part / name).write_bytes(archive.read(f"treebank/combined/{name}"))


def train(out: Path) -> None:
    flags = ["--out", str(out / "model")]
    for part in ("train", "valid"):
        if status := command.main(["prepare", str(out / part), "--out", str(out / part)]):
            sys.exit(status)
        flags += [f"--{part}", str(out / f"{part}.words"), str(out / f"{part}.symbols")]
    if status := cli.main(["train", "wsj-sample", *flags]):
        sys.exit(status)


def describe(parser: Parser, trees: list[Tree]) -> dict[str, Any]:
    """How long the training trees are, and how many of their symbols are single tokens."""
    encode = parser.translator.vocabulary.encode
    counts = Counter(symbol for tree in trees for symbol in linearise(tree))
    cut = {symbol: count for symbol, count in counts.most_common() if len(encode(symbol)) > 1}
    return {
        "words": sum(len(tree.words) for tree in trees),
        "symbols": counts.total(),
        "brackets": sum(n for symbol, n in counts.items() if meaning(symbol)[0] != "word"),
        "distinct_symbols": len(counts),
        "cut_symbols": cut,
    }


def judge(trees: list[Tree], references: list[Tree]) -> dict[str, Any]:
    """The scores, and each sentence's counts of brackets."""
    counts = [score_trees([a], [b]) for a, b in zip(trees, references, strict=True)]
    return command.figures(trees, references) | {"counts": counts}


def search(parser: Parser, references: list[Tree], beam: int, free: bool) -> list[Parse]:
    return parser.parse([" ".join(tree.words) for tree in references], beam, free=free)


def examine(parser: Parser, out: Path, part: str, beam: int) -> dict[str, Any]:
    """Both searches and the baseline on one part. The parses stay in the run's folder."""
    references = read_trees(out / part)
    result: dict[str, Any] = {"beam": beam, "lengths": [len(tree.words) for tree in references]}
    result["right-branching"] = judge([right_branching(t.words) for t in references], references)
    for name in ("free", "constrained"):
        parses = search(parser, references, beam, free=name == "free")
        trees = [parse.tree for parse in parses]
        (out / f"{part}.{name}.txt").write_text("".join(f"{t}\n" for t in trees), encoding="utf-8")
        result[name] = judge(trees, references) | {"repaired": [int(p.repaired) for p in parses]}
        print(f"{part}, {name}, beam {beam}: {score_trees(trees, references)}", flush=True)
    return result


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flags.add_argument("--out", type=Path, required=True)
    flags.add_argument("--test", action="store_true", help="once the settings are final")
    args = flags.parse_args()
    result = {"command": "python -m experiments.parsing --out runs/parsing --test", **provenance()}
    unpack(args.out)
    train(args.out)
    parser = Parser.load(folder := args.out / "model")
    result["valid"] = examine(parser, args.out, "valid", beam=1)
    if not args.test:
        return
    own = [read_tree(text) for text in OWN]
    result |= {
        "seed": load_recipe(folder / "recipe.toml").training.seed,
        "parameters": sum(p.numel() for p in parser.translator.model.parameters()),
        "extra_length": EXTRA,
        "trees": {part: len(read_trees(args.out / part)) for part in FILES},
        "train": describe(parser, read_trees(args.out / "train")),
        "metrics": [record for record in read_metrics(folder) if "valid_perplexity" in record],
        "test": examine(parser, args.out, "test", beam=21),
        "own": [
            {"reference": str(tree), "parse": str(parse.tree)}
            for tree, parse in zip(own, search(parser, own, 21, free=False), strict=True)
        ],
    }
    (FOLDER / "parsing.json").write_text(json.dumps(result) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
