"""A built-in recipe as a file to start from, with every key explained."""

import json
from dataclasses import fields
from itertools import takewhile
from typing import Any

from transformer.errors import InputError
from transformer.training.recipe_file import BUILT_IN, KEYS, SECTIONS, built_in_recipes, read_values

PREFACE = """\
# Save this as mine.toml, edit it, and run: transformer train mine.toml --out runs/mine
# To switch a line on, remove its first #. It shows the default or, where it says so, an example.
# For your own sentences, set corpus = "files", switch on train, and correct the two languages.
# File names count from this file's folder. Write them with /, on Windows too."""

EXAMPLES = {
    "data.train": ["pairs.tsv"],
    "data.valid": ["valid.en", "valid.de"],
    "data.test": ["test.en", "test.de"],
    "data.columns": ["en", "de"],
    "data.encoding": "cp1252",
    "model.d_k": 32,
    "model.d_v": 32,
    "model.decoder_layers": 2,
    "training.init": "bundled",
    "training.max_epochs": 100,
    "optimizer.peak_rate": 0.001,
    "optimizer.decay_steps": 10_000,
    "optimizer.clip_norm": 1.0,
    "evaluation.published": 27.3,
    "machine.threads": 2,
}

COMMENTS = {
    "data.corpus": "files, toy, multi30k or wmt14",
    "data.source": "the language to translate from",
    "data.target": "the language to translate into",
    "data.train": "one table, or a source file and a target file",
    "data.valid": "without it, some training pairs are held out",
    "data.test": "scored once, at the end",
    "data.max_length": "a pair with more tokens on either side is dropped",
    "data.toy_pairs": "how many toy pairs to generate",
    "data.toy_max_words": "the longest toy sentence",
    "data.columns": "a table's source and target, by name or number",
    "data.encoding": "for files that are not in Unicode",
    "vocabulary.size": "tokens for both languages; shrinks to fit a small corpus",
    "vocabulary.character_coverage": "rarer characters are spelled in bytes",
    "vocabulary.sample_pairs": "the most pairs that it is learned from",
    "model.layers": "N, in each stack",
    "model.d_model": "the width of a token's vector",
    "model.d_ff": "the width inside a feed-forward layer",
    "model.heads": "must divide d_model",
    "model.d_k": "a head's key width; d_model / heads unless set",
    "model.d_v": "a head's value width; likewise",
    "model.dropout": "raise it if validation perplexity turns upwards",
    "model.decoder_layers": "another depth for the decoder",
    "model.learned_positions": "a trained table in place of the sinusoids",
    "model.max_positions": "that table's length",
    "model.pre_norm": "normalise before each sub-layer, not after it",
    "model.norm_eps": "LayerNorm's epsilon",
    "model.activation": "relu, gelu or swish",
    "model.attention_bias": "biases on the attention projections",
    "model.attention_dropout": "dropout on the attention weights",
    "model.output_bias": "a bias on the output scores",
    "training.steps": "updates; with the linear schedule, change decay_steps too",
    "training.batch_tokens": "target tokens in an update",
    "training.buckets": "groups of like length in an update",
    "training.label_smoothing": "the probability given to the wrong tokens",
    "training.seed": "fixes the initial weights, the batches and dropout",
    "training.average": "the model is the mean of so many sets of weights",
    "training.average_every": "steps between those",
    "training.bpe_dropout": "the share of tokens cut in two, anew in each epoch",
    "training.token_dropout": "the share of input tokens that are hidden",
    "training.consistency": "R-Drop's weight; doubles the time",
    "training.init": "a model folder to fine-tune, or bundled",
    "training.max_epochs": "cuts the steps and the schedule to so many passes",
    "optimizer.name": "adam or muon",
    "optimizer.schedule": "paper (equation 3) or linear",
    "optimizer.warmup": "steps over which the rate rises",
    "optimizer.peak_rate": "unless set, equation 3's, or a low one with init",
    "optimizer.rate_scale": "may be lowered on resuming, after a divergence",
    "optimizer.decay_steps": "where the linear schedule reaches almost 0",
    "optimizer.beta1": "Adam's memory of the gradient",
    "optimizer.beta2": "Adam's memory of its square",
    "optimizer.eps": "Adam's epsilon",
    "optimizer.weight_decay": "shrinks the matrices a little at each step",
    "optimizer.clip_norm": "a gradient with a larger L2 norm is scaled down to it",
    "evaluation.beam": "the beam's width for the final scores",
    "evaluation.alpha": "the length penalty",
    "evaluation.test": "switch off while you choose settings",
    "evaluation.tokenize": "BLEU's tokeniser; auto goes by language and script",
    "evaluation.paper": "also report BLEU the paper's way",
    "evaluation.published": "a published score to print beside yours",
    "machine.device": "auto, cpu, cuda, cuda:1 or mps",
    "machine.precision": "auto, float32, bfloat16, float16 or float64",
    "machine.compile": "use torch.compile",
    "machine.threads": "CPU threads",
    "machine.micro_batch_tokens": "lower it to save memory",
    "machine.packing": "auto, always or never: several sentences a row",
    "machine.check_up_after": "seconds until the report on the run's health",
    "machine.log_every": "steps between records in metrics.jsonl",
    "machine.validate_every": "steps between validations",
    "machine.bleu_sentences": "sentences translated at each validation",
    "machine.save_every": "steps between checkpoints",
    "machine.keep_checkpoints": "at least 2",
    "machine.max_loss_rise": "a larger rise of the loss counts as divergence",
    "machine.tensorboard": "also write the metrics for TensorBoard",
    "machine.data_folder": "a place for the prepared corpus, which runs can share",
    "variant.architecture": "transformer, lstm or convs2s",
    "variant.kernel_size": "for convs2s",
    "variant.ablation": "none, no-positions, no-scaling or batch-norm",
}


def introduction(name: str) -> list[str]:
    lines = (BUILT_IN / f"{name}.toml").read_text(encoding="utf-8").splitlines()
    return list(takewhile(lambda line: line.startswith("#"), lines))


def catalogue() -> str:
    return "\n".join(
        f"{name:18}{' '.join(line[2:] for line in introduction(name)).split('. ')[0].rstrip('.')}"
        for name in built_in_recipes()
    )


def setting(key: str, chosen: dict[str, Any], default: Any) -> str:
    """One line. JSON writes these values as TOML does."""
    value = chosen.get(key, EXAMPLES.get(key, default))
    code = f"{'' if key in chosen else '# '}{key.split('.')[1]} = {json.dumps(value)}"
    return f"{code:35}  # {'example: ' * (key in EXAMPLES and key not in chosen)}{COMMENTS[key]}"


def template(name: str) -> str:
    """The recipe's own settings, and below them the others, switched off."""
    if name not in built_in_recipes():
        raise InputError(f"There is no recipe {name!r}. Choose: {', '.join(built_in_recipes())}.")
    chosen, lines = read_values(BUILT_IN / f"{name}.toml"), [*introduction(name), "#", PREFACE]
    for section, settings in SECTIONS.items():
        defaults = {f"{section}.{field.name}": field.default for field in fields(settings)}
        keys = sorted((key for key in defaults if key in KEYS), key=lambda key: key not in chosen)
        lines += ["", f"[{section}]", *(setting(key, chosen, defaults[key]) for key in keys)]
    return "\n".join(lines)
