"""The attention explorer in a real browser, drawn as the site draws it and as Colab does."""

import json
from html import escape

import pytest
import vl_convert
from playwright.sync_api import expect

from tests.book.test_site import browser as browser
from tests.plots.maps import SOURCE, TARGET, random_maps
from tests.support import ROOT
from transformer.plots import attention_explorer
from transformer.plots.explorer import KINDS

pytestmark = pytest.mark.slow

LINES, SQUARES = ".mark-rule.role-mark line", ".mark-symbol.role-mark path"


@pytest.fixture
def page(browser):
    """A tab with no network, which must end the test without an error."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    yield page
    page.close()
    assert faults == []


def open_as_on_the_site(page, chart):
    page.set_content(f'<div class="chart" data-spec="{escape(json.dumps(chart.to_dict()))}"></div>')
    library = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vl_version="5.20")
    page.add_script_tag(content=library)
    page.add_script_tag(path=ROOT / "book/_static/charts.js")


def open_with_altairs_own_page(page, chart):
    page.set_content(chart.to_html(inline=True, embed_options={"renderer": "svg"}))


def opacities(page):
    return page.locator(LINES).evaluate_all("all => all.map(e => +e.getAttribute('opacity'))")


def visible(weights):
    return [percent / 100 for percent in (100 * weights).round().flatten().tolist() if percent]


@pytest.mark.parametrize("depths", [(3, 2), (2, 3)], ids=["deeper encoder", "deeper decoder"])
def test_the_controls_bring_up_the_weights_of_the_chosen_head(page, depths):
    maps = random_maps(depths=depths)
    open_as_on_the_site(page, attention_explorer(maps))
    for kind, name in KINDS.items():
        page.locator("select[name=kind]").select_option(label=name)
        for layer, head in [(1, 1), (2, 1), (3, 2)]:
            page.locator("input[name=layer]").fill(str(layer))
            page.locator("input[name=head]").fill(str(head))
            stack = getattr(maps, kind)
            shown = min(layer, len(stack))
            title = f"{name}, layer {shown} of {len(stack)}, head {head}"
            expect(page.locator("svg")).to_contain_text(title)
            expect(page.locator(SQUARES)).to_have_count(stack[0, 0].numel())
            assert opacities(page) == visible(stack[shown - 1, head - 1])


@pytest.mark.parametrize("show", [open_as_on_the_site, open_with_altairs_own_page])
def test_tokens_stay_text_and_pointing_at_one_picks_out_its_lines(page, show):
    maps, written = random_maps(), [*TARGET[1:], "</s>"]
    show(page, attention_explorer(maps, "cross", 2, 2))
    labels, weights = page.locator(".role-mark text"), maps.cross[1, 1]
    expect(page.locator(LINES)).to_have_count(len(visible(weights)))
    assert labels.all_text_contents()[: len(written + SOURCE)] == written + SOURCE

    labels.nth(1).hover()  # the second of two equal tokens
    expect(page.locator(LINES)).to_have_count(len(visible(weights[1])))
    assert opacities(page) == visible(weights[1])

    page.locator(SQUARES).nth(2 * len(SOURCE)).hover()
    tooltip = page.locator("#vg-tooltip-element td.value")
    expect(tooltip).to_have_text(
        [written[2], SOURCE[0], f"{weights[2, 0].item():.2f}".rstrip("0").rstrip(".")]
    )
    page.mouse.move(0, 0)
    expect(page.locator(LINES)).to_have_count(len(visible(weights)))
    expect(page.locator("img, b")).to_have_count(0)
