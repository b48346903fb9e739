import pytest

from transformer import InputError
from transformer.parsing.sample import unpack_sample
from transformer.parsing.symbols import build_tree, linearise
from transformer.parsing.treebank import read_tree, read_trees
from transformer.results import load_result

AS_PUBLISHED = """*x*  A notice (with a bracket  *x*

( (S
    (NP-SBJ-1 (PRP$ Our) (NN goat) )
    (VP (VBD wanted)
      (S (NP-SBJ (-NONE- *-1) )
        (VP=2 (TO to)
          (VP (VB eat) (SBAR (-NONE- 0) (S (-NONE- *T*-2)))))))
    (. .) ))
((NP (-LRB- -LRB-) (NN café) (-RRB- -RRB-)))
"""
CLEAN = [
    "(S (NP (PRP$ Our) (NN goat)) (VP (VBD wanted) (S (VP (TO to) (VP (VB eat))))) (. .))",
    "(NP (-LRB- -LRB-) (NN café) (-RRB- -RRB-))",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_traces_function_tags_and_the_outer_bracket_go(tmp_path, encoding, ending):
    (tmp_path / "a.mrg").write_bytes(AS_PUBLISHED.replace("\n", ending).encode(encoding))
    assert [str(tree) for tree in read_trees(tmp_path / "a.mrg")] == CLEAN


@pytest.mark.parametrize("outer", ["", "TOP", "ROOT"])
def test_the_outer_bracket_stays_only_where_it_holds_the_tree_together(outer):
    assert str(read_tree(f"({outer} (NP (NN tea)))")) == "(NP (NN tea))"
    assert str(read_tree(f"({outer} (NP (NN tea)) (. .))")) == "(TOP (NP (NN tea)) (. .))"
    assert str(read_tree(f"({outer} (NN tea))")) == "(TOP (NN tea))"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (NN a))\n(S\n(NN b)\n(S (NN c))", "line 2: the tree that begins here lacks"),
        ("( (S\n(NN a) )\n( (S (NN b)))", "line 3: .* the tree from line 1 lacks"),
        ("(S (NN a))\n(S (NN b)))", r"line 2: '\)' is outside"),
        ("A plain sentence .", "line 1: 'A' is outside"),
        ("(S\n(NP the dog))", "line 2: each word needs"),
        ("(S (NP (NN dog))\nruns)", "line 2: 'runs' needs"),
        ("(S runs (NP (NN dog)))", "line 1: each word needs"),
        ("(NN dog)", "line 1: each word needs"),
        ("(S (NP) (NN a))", "line 1: a bracket is empty"),
        ("\n( (S (-NONE- *)))", "line 2: the tree has traces but no word"),
        ("\n\n", "holds no tree"),
        ("", "is empty"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, text, cause):
    (tmp_path / "bad.mrg").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.mrg,? {cause}"):
        read_trees(tmp_path / "bad.mrg")


def test_a_folder_stands_for_its_tree_files_in_order(tmp_path):
    with pytest.raises(InputError, match=r"no \.mrg file"):
        read_trees(tmp_path)
    for name in ("03/A.MRG", "02/b.mrg", "02/a.mrg", "02/README"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"(NP (NN {name}))")
    assert [tree.words[0] for tree in read_trees(tmp_path)] == ["02/a.mrg", "02/b.mrg", "03/A.MRG"]


def test_depth_is_no_obstacle():
    text = "(S " * 5000 + "(NN a)" + ")" * 5000
    assert str(build_tree(["a"], linearise(read_tree(text)))) == text


def test_every_tree_of_the_sample_survives_as_symbols(real_file, tmp_path):
    real_file("treebank/treebank.zip")
    splits = {name: read_trees(folder) for name, folder in unpack_sample(tmp_path).items()}
    for name, trees in splits.items():
        assert [len(tree.words) for tree in trees] == load_result("table-4")["runs"][name][
            "lengths"
        ]
    trees = [tree for split in splits.values() for tree in split]
    assert (len(trees), sum(len(tree.words) for tree in trees)) == (3914, 94_084)
    assert all(build_tree(tree.words, linearise(tree)) == tree for tree in trees)


@pytest.mark.parametrize(
    "content", [b"<html>", b"PK\x05\x06" + bytes(18)], ids=["page", "no files"]
)
def test_a_wrong_copy_of_the_sample_is_named(tmp_path, monkeypatch, content):
    (tmp_path / "treebank").mkdir()
    (tmp_path / "treebank/treebank.zip").write_bytes(content)
    monkeypatch.setenv("TRANSFORMER_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"treebank\.zip is damaged"):
        unpack_sample(tmp_path / "out")
