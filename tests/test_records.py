"""Each figure in a table of the README or of results.md is a stored one, from a commit of main."""

import re
import subprocess
from statistics import median

import pytest

from tests.support import ROOT
from transformer.files import sha256
from transformer.loading import BUNDLED
from transformer.results import FOLDER, load_result

README, RESULTS, CARD = "README.md", "book/results.md", "transformer/pretrained/README.md"
NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?:e\d+)?")
# The page says of these that no run is stored.
UNRECORDED = {(RESULTS, "Lines"), (RESULTS, "Preparing"), (RESULTS, "Training on the 4.5")}
UNRECORDED |= {(README, "Page")}
RECORDED = {}


def table(page, header, columns):
    """Register a function that yields, for each row of a table, the figures in these columns."""
    return lambda rows: RECORDED.setdefault((page, header), (columns, rows))


def tables_of(page):
    blocks = re.findall(r"(?:^\|.*\n)+", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE)
    cells = ([line.strip("|").split("|") for line in block.splitlines()] for block in blocks)
    return {" | ".join(map(str.strip, header)).lstrip(" |"): rows for header, _, *rows in cells}


def agrees(quoted, stored):
    """Whether a stored figure rounds to the quoted one, at the quoted precision."""
    mantissa, _, exponent = quoted.replace(",", "").partition("e")
    unit = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    return abs(float(quoted.replace(",", "")) - stored) <= unit * 0.5001


def paired_ratio(ours, peer):
    return median(a / b for a, b in zip(ours["rounds"], peer["rounds"], strict=True))


@table(README, "Model, English-German", slice(-1, None))
def headlines():
    general = load_result("general")["scores"]
    yield [load_result("t5-small")["runs"]["de"]["bleu"]]
    yield [general["newstest2014"]["bleu"]]
    yield [general["everyday-test"]["bleu"]]
    yield [load_result("rehearsal")["runs"]["large"]["scores"]["test"]["bleu"]]
    yield [load_result("caption-model")["scores"]["Multi30k test 2016"]["bleu"]]
    yield [load_result("multi30k-quick")["scores"]["test"]["bleu"]]


@table(CARD, "Set", slice(1, None))
def caption_model():
    result = load_result("caption-model")
    assert result["weights_sha256"] == sha256(BUNDLED / "model.safetensors")
    for row in result["scores"].values():
        yield [row["sentences"], row["bleu"], row["chrf"]]


@table(RESULTS, "`transformer train`", slice(2, None))
def quick_recipe():
    for run in map(load_result, ("multi30k-quick", "multi30k-french")):
        valid, test = run["scores"]["valid"], run["scores"]["test"]
        yield [run["seconds"], valid["bleu"], test["bleu"], test["chrf"]]


@table(RESULTS, "Budget", slice(1, None))
def rehearsal():
    for run in map(load_result("rehearsal")["runs"].get, ("small", "medium", "large")):
        changes, valid, test = run["changes"], run["scores"]["valid"], run["scores"]["test"]
        sizes = [changes["model.layers"], changes["model.layers"], changes["model.d_model"]]
        millions = changes["training.steps"] * changes["training.batch_tokens"] / 1e6
        yield [*sizes, millions, run["flops"], valid["bleu"], test["bleu"], test["paper"]["bleu"]]


@table(RESULTS, "Parser", slice(1, None))
def parsing():
    runs, searches = load_result("table-4")["runs"], ("repaired", "constrained")
    search, grammar = runs["chosen"]["search"], runs["chosen"]["grammar"]
    for trial in ("first attempt", "one token a word", "numbered"):
        names = [f"{trial}, valid, {kind}, beam 21, alpha 0.3" for kind in searches]
        names += [f"{trial}, test, {search}", f"{trial}, seed 1, test, {search}"]
        yield [runs[name]["f1"] for name in names if name in runs]
    yield [runs[f"{grammar}, {split}"]["f1"] for split in ("valid", "test")]


@table(RESULTS, "Model | Largest difference", slice(1, None))
def published_models():
    return ([gap] for gap in load_result("pretrained")["largest_gap"].values())


@table(RESULTS, "Into", slice(1, 4))
def t5_small():
    runs = load_result("t5-small")["runs"].values()
    return ([run["bleu"], run["chrf"], run["paper_bleu"]] for run in runs)


@table(RESULTS, "Task", slice(2, None))
def speed():
    for result in map(load_result, ("training-race", "decoding-race")):
        for race in (race for race in result.values() if isinstance(race, dict)):
            for name, found in race.items():
                rates = [found["median"], min(found["rounds"]), max(found["rounds"])]
                ours = race["ours, int8" if "int8" in name else "ours"]
                lead = [] if found is ours else [paired_ratio(ours, found)]
                bleu = [found["bleu"]] if "bleu" in found else []
                yield [*rates, found["peak_mb"], *lead, *bleu]


@table(RESULTS, "One sentence", slice(None))
def start_up():
    ours, torch = (load_result("start-up")[key]["median"] for key in ("translate", "import torch"))
    yield [ours, torch, ours / torch]


@table(RESULTS, "Model | Prompt tokens", slice(2, None))
def generation():
    races = (race for race in load_result("generation-race").values() if isinstance(race, dict))
    return ([race["ours"]["median"], race["transformers"]["median"]] for race in races)


@table(RESULTS, "Padded buckets", slice(1, None))
def packing():
    both = [load_result("packing")[kind] for kind in ("padded", "packed")]
    yield [run["passes"] for run in both]
    yield [run["operations"] for run in both]
    yield [100 * run[key] for run in both for key in ("real", "least_real")]
    yield [run["built_per_second"] / 1e6 for run in both]
    yield [run["cpu_per_second"] for run in both]


@pytest.mark.parametrize(("page", "header"), RECORDED)
def test_a_table_quotes_the_stored_figures(page, header):
    columns, stored_rows = RECORDED[page, header]
    [rows] = (rows for found, rows in tables_of(page).items() if found.startswith(header))
    for cells, stored in zip(rows, stored_rows(), strict=True):
        quoted = NUMBER.findall(" ".join(cells[columns]))
        assert all(agrees(*pair) for pair in zip(quoted, stored, strict=True)), (cells, stored)


def test_the_readme_quotes_the_stored_speeds():
    training, decoding = load_result("training-race"), load_result("decoding-race")
    leads = [
        min(paired_ratio(race["ours"], race[peer]) for peer in ("nn.Transformer", "Marian"))
        for race in (training["tiny"], training["base"])
    ]
    leads += [
        paired_ratio(decoding[s]["ours"], decoding[s]["CTranslate2"]) for s in ("tiny", "base")
    ]
    text = (ROOT / README).read_text(encoding="utf-8")
    assert re.findall(r"(\d\.\d)\s+times", text) == [f"{lead:.1f}" for lead in leads]


@pytest.mark.parametrize("page", [README, RESULTS])
def test_no_table_is_left_unchecked(page):
    known = tuple(header for where, header in {*RECORDED, *UNRECORDED} if where == page)
    assert [header for header in tables_of(page) if not header.startswith(known)] == []


def test_a_figure_agrees_only_to_the_digits_that_are_quoted():
    assert all([agrees("35.4", 35.38), agrees("5,525", 5525.2), agrees("2.7e14", 2.72e14)])
    assert not any([agrees("35.3", 35.38), agrees("35.40", 35.38), agrees("2.8e14", 2.72e14)])


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def test_a_result_names_commits_of_this_history(path):
    if git("rev-parse", "--is-shallow-repository").strip() != "false":
        pytest.skip("needs the whole history")
    history, text = git("rev-list", "HEAD"), path.read_text(encoding="utf-8")
    commits = set(re.findall(r'commit": ?"(\w+)"', text))
    assert commits
    assert [c for c in commits if not re.search(f"^{c}", history, re.MULTILINE)] == []
