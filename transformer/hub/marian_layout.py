"""How our model and Hugging Face's Marian correspond: the same sums, in other names and order."""

import re
from typing import Any

import torch
from torch import Tensor

from transformer.data.tokens import END, PAD, START
from transformer.model.config import ModelConfig
from transformer.model.transformer import Transformer

NORM_EPS = 1e-5  # PyTorch's default, which Marian's config cannot change
NEVER = -1e4  # an output bias that leaves a token no probability, and still fits in float16
SHARED, OUTPUT_BIAS = "model.shared.weight", "final_logits_bias"

MODULES = {
    "feed_forward.w_1": "fc1",
    "feed_forward.w_2": "fc2",
    "self_residual.norm": "self_attn_layer_norm",
    "cross_residual.norm": "encoder_attn_layer_norm",
    "feed_forward_residual.norm": "final_layer_norm",
} | {
    f"{ours}_attention.w_{matrix[0]}": f"{theirs}_attn.{matrix}_proj"
    for ours, theirs in (("self", "self"), ("cross", "encoder"))
    for matrix in ("q", "k", "v", "out")
}
IN_A_LAYER = re.compile(r"(?:model\.)?((?:en|de)coder\.layers\.\d+)\.(.+)\.(weight|gain|bias)")


def their_name(name: str) -> str:
    """Marian's name for a tensor of one of our layers."""
    layer, module, kind = IN_A_LAYER.split(name)[1:4]
    return f"model.{layer}.{MODULES[module]}.{kind.replace('gain', 'weight')}"


def our_name(name: str) -> str:
    """The way back. A name that belongs to no layer of ours is left as it is."""
    if found := IN_A_LAYER.fullmatch(name):
        layer, module, kind = found.groups()
        for ours, theirs in MODULES.items():
            if theirs == module:
                return f"{layer}.{ours}.{kind}".replace("norm.weight", "norm.gain")
    return name


def sines_first(d_model: int) -> Tensor:
    """Our features in Marian's order. Its positions have all the sines before all the cosines."""
    return torch.cat([torch.arange(0, d_model, 2), torch.arange(1, d_model, 2)])


def reorder(weights: dict[str, Tensor], order: Tensor) -> dict[str, Tensor]:
    """Permute every d_model axis alike, which no layer can notice. The names are ours."""

    def moved(name: str, weight: Tensor) -> Tensor:
        if any(part in name for part in (".w_o.", ".w_2.", ".norm.")):  # these write features
            return weight[order]
        return weight[:, order] if weight.dim() == 2 else weight  # other matrices read them

    return {name: moved(name, weight) for name, weight in weights.items()}


def positions_needed(max_length: int) -> int:
    """A table of positions must hold the longest output: 50 more tokens, START and END."""
    return max_length + 52


def marian_settings(config: ModelConfig, positions: int) -> dict[str, Any]:
    """The `MarianConfig` of a model of this shape, with our token ids."""
    return {
        "vocab_size": config.vocab_size,
        "d_model": config.d_model,
        "encoder_layers": config.layers,
        "decoder_layers": config.decoder_layers or config.layers,
        "encoder_attention_heads": config.heads,
        "decoder_attention_heads": config.heads,
        "encoder_ffn_dim": config.d_ff,
        "decoder_ffn_dim": config.d_ff,
        "dropout": config.dropout,
        "attention_dropout": config.attention_dropout,
        "activation_function": config.activation,
        "scale_embedding": True,
        "max_position_embeddings": positions,
        "pad_token_id": PAD,
        "decoder_start_token_id": START,
        "eos_token_id": END,
        "forced_eos_token_id": END,
    }


def marian_weights(model: Transformer) -> dict[str, Tensor]:
    """A post-norm model's weights for Marian, which has every bias: those we lack are zero."""
    ours = reorder(model.state_dict(), sines_first(model.config.d_model))
    for name, weight in list(ours.items()):
        if name.endswith(".weight"):
            ours.setdefault(name.removesuffix("weight") + "bias", weight.new_zeros(len(weight)))
    theirs = {SHARED: ours.pop("embedding.weight"), OUTPUT_BIAS: ours.pop("embedding.bias")[None]}
    return theirs | {their_name(name): weight for name, weight in ours.items()}
