import pytest

from transformer import InputError
from transformer.training.recipe_file import (
    built_in_recipes,
    differences,
    load_recipe,
    parse_changes,
    to_toml,
)


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_recipe_survives_being_written_out(tmp_path, name):
    recipe = load_recipe(name, {"data.train": ["a", "b"]} if name.startswith("wsj") else {})
    (tmp_path / "r.toml").write_text(to_toml(recipe))
    assert load_recipe(tmp_path / "r.toml") == recipe


def test_a_file_saved_by_notepad_finds_data_beside_itself_and_has_the_papers_defaults(tmp_path):
    (tmp_path / "r.toml").write_bytes('[data]\r\ntrain = ["a.en", "a.de"]\r\n'.encode("utf-16"))
    recipe = load_recipe(tmp_path / "r.toml")
    assert recipe.data.train == (str(tmp_path / "a.en"), str(tmp_path / "a.de"))
    assert (recipe.model.d_model, recipe.training.batch_tokens) == (512, 25_000)
    assert (recipe.optimizer.name, recipe.optimizer.warmup) == ("adam", 4000)


def test_values_on_the_command_line_need_no_quotes():
    settings = ["data.source=no", "model.pre_norm=True", "model.dropout=.2", "training.steps=1_000"]
    assert list(parse_changes(settings).values()) == ["no", True, 0.2, 1000]


def test_own_files_replace_the_corpus_and_its_languages():
    data = load_recipe("multi30k-quick", {"data.train": ["a.fr.gz", "b.txt"]}).data
    assert (data.corpus, data.source, data.target) == ("files", "fr", "")


def test_steps_leave_the_decay_alone_and_with_the_machine_make_no_other_run():
    recipe = load_recipe("multi30k-quick")
    shorter = load_recipe("multi30k-quick", {"training.steps": 5, "machine.threads": 1})
    assert shorter.optimizer.decay_steps == recipe.training.steps
    assert differences(recipe, shorter) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[model\n", "not valid TOML.*line 1"),
        ("steps = 5", "Did you mean training.steps"),
        ("[model]\nvocab_size = 5", "Did you mean vocabulary.size"),
        ("[model]\nlayers = 2", "names no data"),
        ('[data]\ntrain = "a"', "list of files"),
        ("format_version = 99", "Upgrade"),
    ],
)
def test_a_bad_recipe_file_is_explained(tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(tmp_path / "r.toml")


def test_a_recipe_for_files_keeps_its_languages_and_finds_its_data_folder(tmp_path):
    (tmp_path / "r.toml").write_text('[data]\ntarget = "zh"\n[machine]\ndata_folder = "ids"')
    recipe = load_recipe(tmp_path / "r.toml", {"data.train": ["a.en", "b.txt"]})
    assert (recipe.data.source, recipe.data.target) == ("en", "zh")
    assert recipe.machine.data_folder == str(tmp_path / "ids")
