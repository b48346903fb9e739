import sys

import pytest
import torch

import transformer
from transformer.exercises.coursework import expect, run_test, the_book


@pytest.mark.parametrize(
    ("found", "wanted", "message"),
    [
        (None, torch.ones(2), ".* should be a floating-point tensor, but is None"),
        (torch.ones(1, 2), [1.0, 1.0], r".* should have shape \(2,\), but has \(1, 2\)"),
        (torch.ones(2), [True, True], ".* should be a boolean tensor, but is a floating-point"),
        (torch.tensor([1.0, 2.01]), [1.0, 2.0], r".* at \[1\]. Expected 2, but found 2.01"),
        (torch.tensor(torch.nan), 0.5, ".* Expected 0.5, but found nan"),
        ({"a": (2,)}, {"b": (2,)}, r"b: expected \(2,\), but found None"),
        ((4, 6), [4, 6], r"Expected \[4, 6\], but found \(4, 6\)"),
    ],
)
def test_a_failure_gives_the_hint_and_the_first_difference(found, wanted, message):
    with pytest.raises(AssertionError, match=f"^A hint.\n{message}"):
        expect(found, wanted, "A hint.")


def test_only_the_books_block_may_call_what_is_ready_made():
    def test():
        with the_book() as book:
            book.causal_mask(2)

    def before_the_block():
        transformer.causal_mask(2)
        test()

    run_test()(test)
    run_test(uses="causal_mask")(before_the_block)
    with pytest.raises(AssertionError, match="transformer.model.masks.causal_mask"):
        run_test()(before_the_block)


def test_a_failed_test_leaves_the_students_session_as_it_was(capsys):
    namespace = {"torch": torch, "sys": sys, "attention": "mine"}
    body = "print(torch.rand(1).dtype, callable(attention), file=sys.stderr); 1 / 0"
    exec(f"def test(): {body}", namespace)
    profile, state = sys.getprofile(), torch.get_rng_state()
    torch.set_default_dtype(torch.float64)
    try:
        with pytest.raises(ZeroDivisionError):
            run_test(uses="attention sinusoids")(namespace["test"])
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert capsys.readouterr() == ("torch.float32 True\n", "")
    assert namespace["attention"] == "mine"
    assert "sinusoids" not in namespace
    assert sys.getprofile() is profile
    assert torch.equal(torch.get_rng_state(), state)
