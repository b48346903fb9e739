import json
from xml.etree import ElementTree

import pytest
import torch
import vl_convert

from tests.plots.maps import SOURCE, TARGET, random_maps
from transformer import InputError, Translator
from transformer.plots import attention_explorer
from transformer.plots.charts import SPEC, render


def texts(chart):
    drawing = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict(), "5.20"))
    return [node.text for node in drawing.iterfind(".//{*}text")]


def test_tokens_are_drawn_as_they_are_and_as_often_as_they_occur():
    drawn, written = texts(attention_explorer(random_maps(), "cross")), [*TARGET[1:], "</s>"]
    assert drawn[: 2 * len(written + SOURCE)] == 2 * (written + SOURCE)


def test_a_control_character_is_spelled_out():
    maps = random_maps(source=["a\x00", "\n", "</s>"])
    assert texts(attention_explorer(maps))[:3] == [r"a\x00", r"\n", "</s>"]


def test_no_token_can_end_the_script_that_holds_the_chart():
    page = attention_explorer(random_maps(source=["</script>", "<!--<script>", "</s>"])).to_html()
    plain = attention_explorer(random_maps(source=["a", "b", "</s>"])).to_html()
    assert page.count("<") == plain.count("<")


def test_the_bundled_models_chart_takes_about_two_bytes_a_weight_and_has_a_still_picture():
    maps = Translator.load(device="cpu").attention("A woman is reading a book in the park.")
    data, _ = render(attention_explorer(maps, "cross", 3, 4).to_dict())
    weights = sum(tensor.numel() for tensor in maps[2:])
    assert len(json.dumps(data[SPEC]["datasets"])) < 2.5 * weights
    assert "image/png" in data


def test_a_model_of_one_layer_and_a_blank_sentence_can_be_drawn(tiny_run):
    maps = Translator.load(tiny_run).attention("")
    assert "decoder self-attention, layer 1 of 1, head 2" in texts(
        attention_explorer(maps, "decoder", head=2)
    )


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"kind": "self"}, "encoder, decoder, cross"),
        ({"layer": 0}, "layer must be a whole number from 1 to 3"),
        ({"kind": "cross", "layer": 3}, "from 1 to 2"),
        ({"head": 1.5}, "head must be"),
    ],
)
def test_a_head_that_does_not_exist_is_refused(choice, message):
    with pytest.raises(InputError, match=message):
        attention_explorer(random_maps(), **choice)


def test_weights_that_do_not_fit_are_refused():
    maps = random_maps()
    with pytest.raises(InputError, match="to match the tokens"):
        attention_explorer(maps._replace(source=maps.source[1:]))
    with pytest.raises(InputError, match="NaN"):
        attention_explorer(maps._replace(cross=maps.cross * torch.nan))
