"""The quick look at the validation set that a run takes at intervals."""

import numpy as np

from transformer.data.batching import Batcher
from transformer.data.prepared import Prepared, encode_pairs
from transformer.recipes.schema import Recipe
from transformer.runs.evaluation import recipe_score
from transformer.training.objective import TranslationLoss, perplexity
from transformer.translator import Translator


def translator_for(recipe: Recipe, objective: TranslationLoss, data: Prepared) -> Translator:
    """Search keeps no activations, so even a tight machine has room for 2,048 tokens of it."""
    size = max(recipe.machine.micro_batch_tokens, 2048)
    return Translator(objective.model, data.vocabulary, recipe.data.max_length, batch_tokens=size)


class Validation:
    """Perplexity on the whole set, and BLEU from greedy translations of an even sample of it."""

    def __init__(self, recipe: Recipe, objective: TranslationLoss, data: Prepared) -> None:
        pairs, longest = data.held_out["valid"], recipe.data.max_length
        sources, targets = encode_pairs(pairs, data.vocabulary, longest)
        size = recipe.machine.micro_batch_tokens
        batcher = Batcher(sources, targets, size, micro_batch_tokens=size)
        self.batches = list(batcher.micro_batches(np.argsort(targets.lengths, kind="stable")))
        count = min(recipe.machine.bleu_sentences, len(pairs))
        self.sample = [pairs[index * len(pairs) // count] for index in range(count)]
        self.objective, self.recipe = objective, recipe
        self.translator = translator_for(recipe, objective, data)

    def __call__(self) -> dict[str, float]:
        scores = {"valid_perplexity": perplexity(self.objective, self.batches)}
        if self.sample:
            sources, references = zip(*self.sample, strict=True)
            outputs = self.translator.translate(sources, beam=1)
            scores["valid_bleu"] = recipe_score(outputs, references, self.recipe).bleu
        return scores
