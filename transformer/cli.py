"""The `transformer` command. Each subcommand imports what it needs, so --help is instant."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from transformer import __version__
from transformer.command import Parser, execute, input_chunks
from transformer.data.reading.text import scored_pairs
from transformer.errors import InputError
from transformer.scoring import TOKENIZERS, score

log = logging.getLogger("transformer")

ENCODING = "for text that is not in Unicode, such as cp1252 or gb18030"
MODEL = "a folder, or `general` for the bundled general model; default: the one for captions"
PROSE_OPTIONS = {
    "split_sentences": "translate each sentence of a line on its own",
    "truecase": "respell sentences that are IN CAPITALS or In Title Case",
    "copy_letterless": "copy text that has no letter, such as numbers and times",
}


def build_parser() -> Parser:
    parser = Parser(prog="transformer", description="Train, run and score translators.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    # No abbreviations: a flag added later must not change what an old command means.
    train = commands.add_parser("train", help="train a model, or resume", allow_abbrev=False)
    train.set_defaults(run=run_train, refuse=train.error)
    add = train.add_argument
    recipe = add("recipe", metavar="RECIPE", help="a built-in name, such as toy, or a TOML file")
    recipe.required = False  # see reclaim_recipe
    add("--out", required=True, metavar="DIR", help="the run's folder; name it again to resume")
    add("--train", nargs="+", metavar="FILE",
        help="one TSV, CSV, JSON Lines or parquet file, or a source and a target file")  # fmt: skip
    add("--valid", nargs="+", metavar="FILE", help="likewise; default: hold out training pairs")
    add("--columns", nargs="+", metavar="COLUMN", help="source and target, such as: en de, or 2 4")
    add("--encoding", metavar="NAME", help=ENCODING)
    add("--init", metavar="DIR", help="fine-tune this model; `general` and `bundled` are ours")
    add("--steps", type=int, metavar="N", help="stop after this many updates in all")
    add("--set", nargs="+", action="extend", default=[], metavar="SECTION.KEY=VALUE",
        help="change recipe settings")  # fmt: skip

    translate = commands.add_parser("translate", help="translate line by line", allow_abbrev=False)
    translate.set_defaults(run=run_translate)
    add = translate.add_argument
    add("file", nargs="?", metavar="FILE", help="default: standard input")
    add("--model", metavar="DIR", help=MODEL)
    add("--beam", type=int, default=4, help="beam width; 1 is greedy (default: 4)")
    add("--alpha", type=float, default=0.6, help="length penalty (default: 0.6)")
    add("--n-best", type=int, metavar="N", help="print N rows a line: number, score and text")
    add("--device", default="auto", help="auto, cpu, cuda, cuda:1 or mps (default: auto)")
    add("--encoding", metavar="NAME", help=ENCODING)
    for name, purpose in PROSE_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", action=argparse.BooleanOptionalAction,
            help=f"{purpose} (default: only for bundled and hub models)")  # fmt: skip

    scoring = commands.add_parser("score", help="compute BLEU and chrF", allow_abbrev=False)
    scoring.set_defaults(run=run_score)
    add = scoring.add_argument
    add("hypotheses", metavar="HYPOTHESES", help="the translations, as plain text")
    add("references", metavar="REFERENCES", help="one reference for each")
    add("--language", default="de", help="the language of both files (default: de)")
    add("--tokenize", choices=TOKENIZERS, help="default: 13a, or what the text needs")
    add("--paper", action="store_true", help="compute BLEU as the paper did")
    add("--json", action="store_true", help="print one JSON object")
    add("--encoding", metavar="NAME", help=ENCODING)

    printing = commands.add_parser("recipe", help="print a recipe to edit", allow_abbrev=False)
    printing.set_defaults(run=run_recipe)
    printing.add_argument("name", nargs="?", metavar="NAME", help="default: list the built-in ones")

    export = commands.add_parser("export", help="write for another library", allow_abbrev=False)
    export.set_defaults(run=run_export)
    add = export.add_argument
    add("--format", required=True, metavar="FORMAT", help="ctranslate2 or transformers")
    add("--out", required=True, metavar="DIR", help="a new or empty folder")
    add("--model", metavar="DIR", help=MODEL)

    plot = commands.add_parser("plot", help="draw a run's curves", allow_abbrev=False)
    plot.set_defaults(run=run_plot)
    plot.add_argument("folder", type=Path, metavar="DIR", help="a run, finished or not")
    plot.add_argument("--out", type=Path, metavar="FILE", help="default: DIR/curves.png")
    return parser


def reclaim_recipe(args: argparse.Namespace) -> str:
    """In `--train A B RECIPE`, argparse gives all three to --train."""
    for words in (args.train, args.valid, args.columns):
        if len(words or []) == 3:
            return words.pop()
    return args.refuse("RECIPE is required. Name it first: transformer train RECIPE --out DIR")


def run_train(args: argparse.Namespace) -> None:
    recipe = reclaim_recipe(args) if args.recipe is None else args.recipe
    from transformer.recipes.reading import load_recipe, parse_changes
    from transformer.runs.evaluation import describe
    from transformer.runs.run import train

    flags = {"data.train": args.train, "data.valid": args.valid, "training.steps": args.steps}
    flags |= {"data.columns": args.columns, "data.encoding": args.encoding}
    flags |= {"training.init": args.init}
    changes = parse_changes(args.set) | {k: v for k, v in flags.items() if v is not None}
    results = train(load_recipe(recipe, changes), args.out)
    if os.environ.get("RANK", "0") == "0":  # under torchrun, one rank speaks for all
        print(describe(results))


def run_recipe(args: argparse.Namespace) -> None:
    from transformer.recipes.template import catalogue, template

    print(catalogue() if args.name is None else template(args.name))


def run_translate(args: argparse.Namespace) -> None:
    chunks = input_chunks(args.file, args.encoding)
    if args.file not in (None, "-"):  # a file that cannot be read is refused before torch loads
        chunks = chain([next(chunks)], chunks)
    from transformer.translator import Translator, check_search

    n = 1 if args.n_best is None else args.n_best
    check_search(args.beam, args.alpha, n)
    translator = Translator.load(args.model, args.device)
    for name in PROSE_OPTIONS:
        if getattr(args, name) is not None:
            setattr(translator, name, getattr(args, name))
    if args.model is None:
        log.info("This model knows only image captions. For other text, add --model general.")
    done = 0
    for lines in chunks:
        for number, best in enumerate(translator.n_best(lines, n, args.beam, args.alpha), done + 1):
            for text, value in best:
                print(text if args.n_best is None else f"{number}\t{value:.4f}\t{text}")
        sys.stdout.flush()
        done += len(lines)


def run_score(args: argparse.Namespace) -> None:
    pairs = scored_pairs(args.hypotheses, args.references, args.encoding)
    hypotheses, references = zip(*pairs, strict=True)
    result = score(
        hypotheses, references, language=args.language, tokenize=args.tokenize, paper=args.paper
    )
    rounded = result._replace(bleu=round(result.bleu, 2), chrf=round(result.chrf, 2))
    print(json.dumps(rounded._asdict()) if args.json else result)


def run_export(args: argparse.Namespace) -> None:
    from transformer.interop import export

    print(export(args.format, args.out, args.model))


def run_plot(args: argparse.Namespace) -> None:
    if not (find_spec("matplotlib") and find_spec("altair")):
        raise InputError('Plotting needs matplotlib and altair. Run: pip install ".[plots]"')
    from transformer.plots.curves import save_curves

    save_curves(args.folder, path := args.out or args.folder / "curves.png")
    print(path)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    return execute(build_parser().parse_args(arguments))
