"""Parse NLTK's sample of the Penn Treebank, by the commands that the full treebank takes.

    python -m experiments.parsing --out runs/parsing [--test]

trains the recipe wsj-sample and prints its score on the validation files. With --test it then
scores the test files and writes transformer/results/parsing.json. Run it again to resume.
The sample is (C) LDC 1995, for non-commercial use, so the result holds none of its sentences.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from experiments.record import provenance
from transformer import cli
from transformer.parsing import command
from transformer.parsing.parser import EXTRA, Parser
from transformer.parsing.sample import unpack_sample
from transformer.parsing.scoring import score_trees
from transformer.parsing.symbols import linearise, meaning
from transformer.parsing.treebank import read_tree, read_trees
from transformer.parsing.trees import Tree, right_branching
from transformer.recipes.reading import load_recipe
from transformer.results import FOLDER
from transformer.runs.metrics import read_metrics

ALPHA = 0.3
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


def sentences(trees: list[Tree]) -> list[str]:
    return [" ".join(tree.words) for tree in trees]


def examine(parser: Parser, folder: Path, beam: int) -> dict[str, Any]:
    """Both searches and the baseline on one split. The parses stay in the run's folder."""
    references = read_trees(folder)
    lengths = [len(tree.words) for tree in references]
    result: dict[str, Any] = {"beam": beam, "lengths": lengths}
    result["right-branching"] = judge([right_branching(t.words) for t in references], references)
    for name in ("repaired", "constrained"):
        parses = parser.parse(sentences(references), beam, ALPHA, constrained=name == "constrained")
        trees = [parse.tree for parse in parses]
        text = "".join(f"{tree}\n" for tree in trees)
        folder.with_suffix(f".{name}.{beam}.txt").write_text(text, encoding="utf-8")
        result[name] = judge(trees, references) | {
            "broken": [int(parse.repaired) for parse in parses],
            "tags": [sum(meaning(s)[0] == "word" for s in parse.symbols) for parse in parses],
        }
        print(f"{folder.name}, {name}, beam {beam}: {score_trees(trees, references)}", flush=True)
    return result


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flags.add_argument("--out", type=Path, required=True)
    flags.add_argument("--test", action="store_true", help="once the settings are final")
    args = flags.parse_args()
    result = {"command": "python -m experiments.parsing --out runs/parsing --test", **provenance()}
    splits = unpack_sample(args.out)
    train(args.out)
    parser = Parser.load(folder := args.out / "model")
    result["valid"] = examine(parser, splits["valid"], beam=1)
    if not args.test:
        return
    own = [read_tree(text) for text in OWN]
    parses = parser.parse(sentences(own), 21, ALPHA, constrained=True)
    scores = json.loads((folder / "scores.json").read_bytes())["valid"]
    result |= {
        "valid_bleu": {key: scores[key] for key in ("bleu", "signature", "sentences", "beam")},
        "seed": load_recipe(folder / "recipe.toml").training.seed,
        "parameters": sum(p.numel() for p in parser.translator.model.parameters()),
        "alpha": ALPHA,
        "extra_length": EXTRA,
        "trees": {split: len(read_trees(path)) for split, path in splits.items()},
        "train": describe(parser, read_trees(splits["train"])),
        "metrics": [record for record in read_metrics(folder) if "valid_perplexity" in record],
        "test_greedy": examine(parser, splits["test"], beam=1),
        "test": examine(parser, splits["test"], beam=21),
        "own": [
            {"reference": str(tree), "parse": str(parse.tree)}
            for tree, parse in zip(own, parses, strict=True)
        ],
    }
    (FOLDER / "parsing.json").write_text(json.dumps(result) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
