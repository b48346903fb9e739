"""Parse NLTK's sample of the Penn Treebank, by the commands that the full treebank takes.

    python -m experiments.parsing --out runs/parsing [--trials numbered] [--test]

trains each trial, and chooses the last one's search and the baseline's grammar, on the validation
files. With --test it then scores those choices on the test files, with a second seed too.
Run it again to resume.
The sample is (C) LDC 1995, for non-commercial use, so the result holds none of its sentences.
"""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from experiments.pcfg import Grammar
from experiments.series import Figures, Series
from transformer.parsing import command
from transformer.parsing.parser import Parser
from transformer.parsing.sample import unpack_sample
from transformer.parsing.scoring import score_trees
from transformer.parsing.symbols import linearise, meaning
from transformer.parsing.treebank import read_tree, read_trees
from transformer.parsing.trees import Tree, right_branching
from transformer.recipes.reading import load_recipe
from transformer.runs.metrics import read_metrics
from transformer.runs.run import train


class Trial(NamedTuple):
    recipe: str
    changes: dict[str, Any]
    lexicon: bool = False
    numbered: bool = False


class Search(NamedTuple):
    constrained: bool
    beam: int
    alpha: float = 0.3

    def __str__(self) -> str:
        way = "constrained" if self.constrained else "repaired"
        return f"{way}, beam {self.beam}, alpha {self.alpha}"


# Each trial adds to the one before. All take 5,500 updates of about 13 trees.
UNNUMBERED = {"training.batch_tokens": 800, "data.max_length": 190}
TRIALS = {
    "first attempt": Trial("wsj-sample", {}),
    "one token a word": Trial("wsj-numbered", UNNUMBERED, lexicon=True),
    "numbered": Trial("wsj-numbered", {}, lexicon=True, numbered=True),
}
FINAL, PAPERS_SEARCH = "numbered", Search(False, 21)
SEARCHES = [Search(False, 1), PAPERS_SEARCH, Search(True, 21)]
MORE_SEARCHES = [Search(True, 1), Search(True, 4), Search(True, 4, 1.0), Search(True, 4, 2.0)]
GRAMMARS: dict[str, dict[str, Any]] = {
    "plain grammar": {"parents": False, "siblings": 2, "words": 1200},
    "grammar with parents": {"parents": True, "siblings": 2, "words": 1200},
    "grammar with parents, one sibling": {"parents": True, "siblings": 1, "words": 1200},
    "grammar with parents, more words": {"parents": True, "siblings": 2, "words": 4000},
}
COMMAND = "python -m experiments.parsing --out runs/parsing --test"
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


def fit(trial: Trial, splits: dict[str, Path], folder: Path) -> Figures:
    flags = ["--lexicon", str(splits["train"])] * trial.lexicon + ["--numbered"] * trial.numbered
    files = {}
    for split in ("train", "valid"):
        stem = f"{folder}.{split}"
        if status := command.main(["prepare", str(splits[split]), "--out", stem, *flags]):
            sys.exit(status)
        files[f"data.{split}"] = [f"{stem}.words", f"{stem}.symbols"]
    recipe = load_recipe(trial.recipe, trial.changes | files)
    scores = train(recipe, folder, quiet=True)["valid"]
    curve = [record for record in read_metrics(folder) if "valid_perplexity" in record]
    return trial._asdict() | {
        "seed": recipe.training.seed,
        "parameters": sum(p.numel() for p in Parser.load(folder).translator.model.parameters()),
        "curve": [[record["step"], round(record["valid_perplexity"], 3)] for record in curve],
        "greedy_bleu": {key: scores[key] for key in ("bleu", "signature")},
    }


def judge(trees: list[Tree], references: list[Tree]) -> Figures:
    """The scores, and each sentence's counts of brackets."""
    counts = [score_trees([a], [b]) for a, b in zip(trees, references, strict=True)]
    print(score_trees(trees, references))
    return command.figures(trees, references) | {"counts": counts}


def sentences(trees: list[Tree]) -> list[str]:
    return [" ".join(tree.words) for tree in trees]


def examine(model: Path, search: Search, references: list[Tree], stem: Path) -> Figures:
    """Score one search. The parses stay beside the run's folder."""
    parses = Parser.load(model).parse(
        sentences(references), search.beam, search.alpha, constrained=search.constrained
    )
    trees = [parse.tree for parse in parses]
    Path(f"{stem}.txt").write_text("".join(f"{tree}\n" for tree in trees), encoding="utf-8")
    return (
        search._asdict()
        | judge(trees, references)
        | {
            "broken": [int(parse.repaired) for parse in parses],
            "tags": [sum(meaning(s)[0] == "word" for s in parse.symbols) for parse in parses],
        }
    )


def grammar_scores(name: str, trees: list[Tree], references: list[Tree]) -> Figures:
    """Where the grammar has no tree, the right-branching one is scored."""
    grammar = Grammar(trees, **GRAMMARS[name])
    found = [grammar.parse(tree.words) for tree in references]
    parses = [a or right_branching(b.words) for a, b in zip(found, references, strict=True)]
    counts = {"rules": len(grammar.pcfg.productions()), "failed": found.count(None)}
    return GRAMMARS[name] | counts | judge(parses, references)


def describe(trees: list[Tree], _: Path) -> Figures:
    """A split's sizes, and the score of right-branching trees on it."""
    return {
        "lengths": [len(tree.words) for tree in trees],
        "symbols": sum(len(linearise(tree)) for tree in trees),
        "right_branching": command.figures([right_branching(t.words) for t in trees], trees),
    }


def parse_own(model: Path, search: Search) -> Figures:
    own = [read_tree(text) for text in OWN]
    parses = Parser.load(model).parse(
        sentences(own), search.beam, search.alpha, constrained=search.constrained
    )
    return {"references": OWN, "parses": [str(parse.tree) for parse in parses]}


def run_searches(
    series: Series, name: str, split: str, trees: list[Tree], searches: Iterable[Search]
) -> dict[Search, float]:
    """The F1 of a trial's model under each search."""
    model = series.folder(name)
    return {
        search: series.run(f"{name}, {split}, {search}", partial(examine, model, search, trees))[
            "f1"
        ]
        for search in searches
    }


def choose(series: Series, trees: dict[str, list[Tree]]) -> tuple[Search, str]:
    """The final model's best search and the best grammar, both by validation F1."""

    def on_valid(name: str, _: Path) -> Figures:
        return grammar_scores(name, trees["train"], trees["valid"])

    searches = run_searches(series, FINAL, "valid", trees["valid"], SEARCHES + MORE_SEARCHES)
    grammars = {
        name: series.run(f"{name}, valid", partial(on_valid, name))["f1"] for name in GRAMMARS
    }
    return max(searches, key=searches.__getitem__), max(grammars, key=grammars.__getitem__)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flags.add_argument("--out", type=Path, required=True)
    flags.add_argument("--trials", nargs="+", choices=TRIALS, default=TRIALS)
    flags.add_argument("--test", action="store_true", help="once the settings are final")
    args = flags.parse_args()
    splits = unpack_sample(args.out)
    trees = {split: read_trees(folder) for split, folder in splits.items()}
    series = Series("table-4", args.out, command=COMMAND)
    for split in splits:
        series.run(split, partial(describe, trees[split]))
    for name in dict.fromkeys([FINAL, *args.trials]):
        series.run(name, partial(fit, TRIALS[name], splits))
        run_searches(series, name, "valid", trees["valid"], SEARCHES)
    search, grammar = choose(series, trees)
    if args.test:
        series.run("chosen", lambda _: {"search": str(search), "grammar": grammar})
        series.run(
            f"{grammar}, test", lambda _: grammar_scores(grammar, trees["train"], trees["test"])
        )
        run_searches(series, FINAL, "test", trees["test"], [search, PAPERS_SEARCH])
        series.run("own sentences", lambda _: parse_own(series.folder(FINAL), search))
        again = TRIALS[FINAL]._replace(changes={"training.seed": 1})
        series.run(name := f"{FINAL}, seed 1", partial(fit, again, splits))
        for split in ("valid", "test"):
            run_searches(series, name, split, trees[split], [search])


if __name__ == "__main__":
    main()
