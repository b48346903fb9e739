import matplotlib.pyplot as plt
import pytest

from transformer import InputError
from transformer.parsing.scoring import score_trees
from transformer.parsing.treebank import read_tree
from transformer.parsing.trees import right_branching
from transformer.plots.trees import draw_errors, draw_trees

# Parse, reference, and the brackets that match, that the parse has and that the reference has.
WORKED = {
    "an attachment": (
        "(S (NP (N we)) (VP (V eat) (NP (NP (N soup)) (PP (P with) (NP (N spoons))))))",
        "(S (NP (N we)) (VP (V eat) (NP (N soup)) (PP (P with) (NP (N spoons)))))",
        (6, 7, 6),
    ),
    "a label": ("(S (VP (N a)) (V b))", "(S (NP (N a)) (V b))", (1, 2, 2)),
    "tags do not count": ("(S (V a) (N b))", "(S (N a) (V b))", (1, 1, 1)),
    "nor does punctuation": (
        "(S (NP (`` ``) (N a) (, ,) ('' '')) (VP (: ;) (V b) (. ?)))",
        "(S (`` ``) (NP (N a)) (, ,) ('' '') (: ;) (VP (V b)) (. ?))",
        (3, 3, 3),
    ),
    "nor a phrase of it": ("(S (N a) (X (. .)))", "(S (N a) (. .))", (1, 1, 1)),
    "round brackets and dollars do": (
        "(S (NP (-LRB- -LRB-) (N a)) (QP ($ $) (N b)))",
        "(S (-LRB- -LRB-) (NP (N a)) ($ $) (QP (N b)))",
        (1, 3, 3),
    ),
    "PRT is ADVP": ("(VP (V go) (PRT (R up)))", "(VP (V go) (ADVP (R up)))", (2, 2, 2)),
    "TOP is no bracket": ("(TOP (NP (N a)) (V b))", "(TOP (S (NP (N a)) (V b)))", (1, 1, 2)),
    "twice in the parse": ("(NP (NP (N a)))", "(NP (N a))", (1, 2, 1)),
    "twice in both": ("(NP (NP (N a)))", "(NP (NP (NP (N a))))", (2, 2, 3)),
    "traces and function tags": (
        "(S (NP (N a)) (VP (V b)))",
        "(S (NP-SBJ=1 (N a)) (VP (V b) (SBAR (-NONE- 0) (S (-NONE- *T*-1)))))",
        (3, 3, 3),
    ),
}


def trees(case):
    return [read_tree(text) for text in WORKED[case][:2]]


@pytest.mark.parametrize("case", WORKED)
def test_worked_cases(case):
    parse, reference = trees(case)
    assert score_trees([parse], [reference]) == WORKED[case][2]


def test_brackets_are_added_up_before_dividing():
    score = score_trees(*zip(trees("an attachment"), trees("a label"), strict=True))
    assert (score.precision, score.recall, score.f1) == pytest.approx((700 / 9, 87.5, 1400 / 17))


def test_unlabelled_brackets_need_only_their_words():
    parse, reference = trees("a label")
    assert score_trees([parse], [reference], labelled=False).f1 == 100


def test_the_reference_says_what_is_punctuation():
    parse, reference = read_tree("(S (NP (N a) (POS ')))"), read_tree("(S (NP (N a)) ('' '))")
    assert score_trees([parse], [reference]) == (2, 2, 2)


def test_other_words_or_counts_are_refused():
    one, other = read_tree("(S (N a))"), read_tree("(S (N b))")
    with pytest.raises(InputError, match="Parse 2 has other words"):
        score_trees([one, one], [one, other])
    with pytest.raises(InputError, match="1 parses for 2"):
        score_trees([one], [one, one])


def test_the_baseline_branches_to_the_right():
    assert [str(right_branching(words)) for words in ("a", "ab", "abcd")] == [
        "(S (XX a))",
        "(S (XX a) (XX b))",
        "(S (XX a) (VP (XX b) (VP (XX c) (XX d))))",
    ]


@pytest.mark.parametrize("case", WORKED)
def test_a_drawing_frames_the_phrases_that_the_score_counts_as_wrong_or_missed(case):
    plt.close(figure := draw_errors(*trees(case)))
    matched, *totals = WORKED[case][2]
    for axes, total in zip(figure.axes, totals, strict=True):
        boxes = [box for text in axes.texts if (box := text.get_bbox_patch())]
        assert sum(box.get_edgecolor() != (1, 1, 1, 1) for box in boxes) == total - matched


def test_a_drawing_keeps_words_as_text_and_in_order():
    tree = read_tree(r"(S (N $\nosuch$) (NP (N b)))")
    (figure := draw_trees(tree)).draw_without_rendering()
    plt.close(figure)
    texts = sorted((text.get_position(), text.get_text()) for text in figure.axes[0].texts)
    assert [text for (_, y), text in texts if y < 0] == tree.words


def test_small_trees_stand_side_by_side_and_wide_ones_below_each_other():
    for words, shape in ((3, (1, 2)), (20, (2, 1))):
        plt.close(figure := draw_trees(*[right_branching(["word"] * words)] * 2))
        assert figure.axes[0].get_gridspec().get_geometry() == shape
