"""transformers is imported inside tests only, once the hub's settings point away from outside."""

import io
import json
import shutil

import pytest
import sentencepiece
import torch

from transformer import Translator
from transformer.data.toy import toy_corpus
from transformer.interop import export


@pytest.fixture(scope="session")
def bundled():
    return Translator.load(device="cpu")


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The bundled model in each format."""
    root = tmp_path_factory.mktemp("exported")
    return {name: export(name, root / name) for name in ("ctranslate2", "transformers")}


def unigram_model(sentences):
    """SentencePiece with its own defaults, as OPUS-MT has it."""
    model = io.BytesIO()
    options = {"vocab_size": 120, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences), model_writer=model, **options
    )
    return model.getvalue()


@pytest.fixture(scope="session")
def new_marian(tmp_path_factory):
    """Has transformers write a tiny model with OPUS-MT's settings, and every tensor random."""
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    root, pairs, pieces = tmp_path_factory.mktemp("pieces"), toy_corpus(200), set()
    files = [root / name for name in ("source.spm", "target.spm", "vocab.json")]
    for side in ("source", "target"):
        (root / f"{side}.spm").write_bytes(model := unigram_model(getattr(p, side) for p in pairs))
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces |= {processor.id_to_piece(i) for i in range(3, processor.get_piece_size())}
    tokens = ["</s>", "<unk>", *sorted(pieces), ">>de<<", ">>nl<<", "<pad>"]
    files[2].write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    tokenizer, last = MarianTokenizer(*map(str, files)), len(tokens) - 1
    settings = {"vocab_size": len(tokens), "d_model": 16, "encoder_layers": 2, "decoder_layers": 3}
    settings |= {"eos_token_id": 0, "pad_token_id": last, "decoder_start_token_id": last}
    settings |= {"activation_function": "swish", "scale_embedding": True}
    settings |= {"max_position_embeddings": 128}
    for stack in ("encoder", "decoder"):
        settings |= {f"{stack}_attention_heads": 4, f"{stack}_ffn_dim": 24}

    @torch.no_grad()
    def write(folder, **changes):
        torch.manual_seed(0)
        marian = MarianMTModel(MarianConfig(**settings | changes))
        for name, tensor in [*marian.named_parameters(), *marian.named_buffers()]:
            tensor.normal_(1.0 if name.endswith("norm.weight") else 0.0, 0.3)
        marian.save_pretrained(folder)  # which leaves out the tables of positions
        tokenizer.save_pretrained(folder)
        return folder

    return write


@pytest.fixture(scope="session")
def marian_folder(new_marian, tmp_path_factory):
    return new_marian(tmp_path_factory.mktemp("marian"))


@pytest.fixture
def marian_copy(marian_folder, tmp_path):
    return shutil.copytree(marian_folder, tmp_path / "marian")
