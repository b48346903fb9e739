import random
import sys
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from transformer import InputError, attention, label_smoothed_loss, paper_schedule, sinusoids
from transformer.exercises import check, grade
from transformer.exercises.compare import difference
from transformer.exercises.display import show
from transformer.model.multi_head import split_heads
from transformer.model.norm import layer_norm


def stub(query, key, value):
    raise NotImplementedError


def over_n_minus_1(x, gain, bias, eps):
    return gain * (x - x.mean(-1, keepdim=True)) / (x.var(-1, keepdim=True) + eps).sqrt() + bias


def test_check_prints_a_small_case_and_the_slip_and_returns_nothing_to_echo(capsys):
    assert check("layer-norm", over_n_minus_1) is None
    assert capsys.readouterr().out.splitlines() == [
        "layer-norm: not right yet. It fails 4 of 5 cases, such as:",
        "  x         [[1.00, 3.00]]",
        "  gain      [1.00, 1.00]",
        "  bias      [0.00, 0.00]",
        "  eps       1e-06",
        "  expected  [[-1.00,  1.00]]",
        "  yours     [[-0.71,  0.71]]",
        "The result first goes wrong at [0, 0].",
        "Likely slip: The variance divides by n - 1, as `var` and `std` do by default. Divide by",
        "n.",
    ]


def test_grade_prints_nothing_and_is_true_only_for_a_right_answer(capsys):
    assert grade("attention", attention)
    assert not grade("layer-norm", over_n_minus_1)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("attention", F.scaled_dot_product_attention),
        ("layer-norm", layer_norm),
        ("layer-norm", lambda x, gain, bias, eps: F.layer_norm(x, gain.shape, gain, bias, eps)),
        ("split-heads", split_heads),
        ("sinusoids", lambda length, d_model: sinusoids(torch.arange(length), d_model)),
        ("smoothed-loss", label_smoothed_loss),
        ("schedule", paper_schedule),
    ],
)
def test_the_packages_and_pytorchs_own_functions_pass(name, answer):
    verdict = grade(name, answer)
    assert verdict, verdict.message


@pytest.mark.parametrize("answer", [stub, None, ...])
def test_a_missing_answer_gets_one_quiet_line(answer):
    verdict = grade("attention", answer)
    assert (verdict.passed, verdict.answered) == (False, False)
    assert verdict.message == "attention: not answered yet."


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (torch.ones(2), "Pass the function itself"),
        (lambda query, key: query, "must take (query, key, value)"),
        (lambda q, k, v: attention(q, k, v).tolist(), "tensor, but is a list or tuple"),
        (lambda q, k, v: attention(q, k, v).numpy(), "tensor, but is a NumPy array"),
        (lambda q, k, v: attention(q, k, v).long(), "but is an integer tensor"),
        (lambda q, k, v: attention(q, k, v)[None], "should have shape (2, 1), but has (1, 2, 1)"),
        (lambda q, k, v: attention(q, k, v) / 0, "holds NaN or infinity"),
        (lambda q, k, v: attention(q, k, v).detach(), "No gradient reaches it at all"),
        (lambda q, k, v: attention(q, k.detach(), v), "The gradient of `key`"),
        (lambda q, k, v: (q.long() @ k.long().mT).softmax(-1), "It raised"),
        (lambda q, k, v: q.size(9), "in the line: (lambda q, k, v: q.size(9)"),
        (lambda q, k, v: sys.exit("enough"), "It raised SystemExit: enough"),
        (lambda q, k, v: print(q.shape), "It printed:\n  torch.Size([2, 2])\n"),
    ],
)
def test_a_faulty_answer_is_told_what_is_wrong(answer, told):
    verdict = grade("attention", answer)
    assert (verdict.passed, verdict.answered) == (False, True)
    assert told in verdict.message + "\n"


def test_a_fault_that_matches_no_slip_is_not_blamed_on_one():
    verdict = grade("attention", lambda q, k, v: attention(q, k, v) + 0.001)
    assert not verdict
    assert "slip" not in verdict.message
    expected, yours = (
        line.split()[1:] for line in verdict.message.split("\n") if line[2:5] in ("exp", "you")
    )
    assert expected != yours, "too few digits to see the difference"


def test_nothing_passes_by_broadcasting_or_by_truthiness():
    for expected, found in [
        (torch.ones(2, 3), torch.ones(3)),
        (torch.ones(1, 1), torch.tensor(1.0)),
        (torch.tensor([True]), torch.tensor([1.0])),
        (torch.tensor([10**6]), torch.tensor([10**6 + 1])),
        (1.0, torch.ones(1)),
        (1.0, np.ones(2)),
        (1.0, 10**400),
        (1, True),
        (10**6, 10**6 + 1),
        ([1, 1], [1]),
        (["a", "b"], "ab"),
    ]:
        assert difference(expected, found, atol=1e-4)


def test_an_answer_that_changes_its_arguments_spoils_nothing():
    def destructive(word, merges):  # two cases share their list of merges
        text = " ".join(f" ▁{word} ")
        while merges:
            left, right = merges.pop(0)
            for _ in word:
                text = text.replace(f" {left} {right} ", f" {left}{right} ")
        return text.split()

    assert grade("apply-merges", destructive)
    assert grade("apply-merges", destructive)
    assert "  query     [[0.00" not in grade("attention", lambda q, k, v: q.zero_()).message


def test_a_check_leaves_the_random_state_alone_and_does_not_depend_on_it():
    def noisy(query, key, value):
        torch.manual_seed(5), random.random(), np.random.rand()
        return query

    def draws(between):
        torch.manual_seed(1), random.seed(1), np.random.seed(1)
        between()
        return torch.rand(()).item(), random.random(), np.random.rand()

    first = grade("attention", noisy)
    assert draws(lambda: grade("attention", noisy)) == draws(lambda: None)
    assert grade("attention", noisy) == first


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_gradients_are_checked_even_where_they_are_switched_off(mode):
    with mode():
        assert grade("attention", attention)
        assert not grade("attention", lambda q, k, v: attention(q, k, v).detach())
        assert not torch.is_grad_enabled()


def test_an_answers_warnings_do_not_make_it_wrong():
    def warns(query, key, value):
        warnings.warn("old", stacklevel=1)
        return attention(query, key, value)

    with warnings.catch_warnings(action="error"):
        assert grade("attention", warns)


def test_an_endless_answer_can_be_interrupted():
    def interrupted(query, key, value):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        grade("attention", interrupted)


def test_a_mistaken_name_is_refused_with_the_nearest():
    with pytest.raises(InputError, match="No check is called 'layernorm'. Try: layer-norm"):
        check("layernorm", stub)
    with pytest.raises(InputError, match="The name comes first"):
        check(stub, "attention")


def test_the_last_bit_of_a_number_does_not_change_how_it_is_shown():
    ties = torch.tensor([0.125, 0.135, 0.0, -0.375])
    assert show(ties + 1e-7) == show(ties - 1e-7)
