import pytest

from transformer.baselines.bootstrap import corpus_bleu, paired_bootstrap, sentence_counts
from transformer.data.toy import toy_corpus
from transformer.scoring import score

REFERENCES = [pair.target for pair in toy_corpus(60, "valid")]


def spoiled(every, first=0):
    """The references, with some cut down to their first few words or to nothing."""
    lines = list(REFERENCES)
    for index in range(first, len(lines), every):
        lines[index] = " ".join(lines[index].split()[: index % 5])
    return lines


def test_the_counts_give_sacrebleus_score():
    counts = sentence_counts(spoiled(3), REFERENCES)
    assert corpus_bleu(counts) == pytest.approx(score(spoiled(3), REFERENCES).bleu)


def test_a_range_excludes_zero_only_for_a_real_lead():
    good, poor, as_poor = (
        sentence_counts(lines, REFERENCES) for lines in (spoiled(20), spoiled(2), spoiled(2, 1))
    )
    assert paired_bootstrap(good, poor, 200)[0] > 0
    assert paired_bootstrap(poor, poor, 200) == (0, 0)
    low, high = paired_bootstrap(poor, as_poor, 200)
    assert low < 0 < high
    with pytest.raises(ValueError, match="same references"):
        paired_bootstrap(good, poor[::-1])
