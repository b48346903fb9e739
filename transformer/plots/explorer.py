"""An explorer for every attention weight of one sentence pair (the paper's Figures 3 to 5)."""

from html import escape
from typing import TYPE_CHECKING, Any

import altair as alt

from transformer.errors import InputError
from transformer.plots.charts import slider
from transformer.plots.palette import BLUE, GREY, GRID, SEQUENTIAL

if TYPE_CHECKING:
    from transformer.translator import AttentionMaps

KINDS = {
    "encoder": "encoder self-attention",
    "decoder": "decoder self-attention",
    "cross": "cross-attention",
}
# The layout, in pixels: a row's height, a label's room, and where each part begins.
STEP, LABEL, TOP = 18, 84, 104
LINES_LEFT, LINES_RIGHT, MAP_LEFT = 90, 200, 380
# Arial lacks the mark that begins a word, and a still picture would set such tokens in a serif.
TOKEN_FONT: dict[str, Any] = {"font": "DejaVu Sans, Arial, sans-serif", "fontSize": 11}


def stored_label(token: str) -> str:
    """A token with no "<" in it, since Colab and `save` put a chart's data inside a script."""
    visible = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in token)
    return escape(visible, quote=False)


def label(expression: str) -> str:
    """A Vega expression that undoes the escaping. Its result is only ever drawn as text."""
    for entity, character in (("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")):
        expression = f"replace({expression}, regexp('{entity}', 'g'), '{character}')"
    return expression


def stored_kind(maps: "AttentionMaps", kind: str) -> dict[str, Any]:
    """One kind of attention as one row of data. A weight is a percentage in two hex digits."""
    weights = getattr(maps, kind)
    queries = maps.source if kind == "encoder" else [*maps.target[1:], "</s>"]
    keys = maps.target if kind == "decoder" else maps.source
    if weights.shape[2:] != (len(queries), len(keys)):
        raise InputError(
            f"The {kind} weights must be (layers, heads, {len(queries)}, {len(keys)}) to match "
            f"the tokens, not {tuple(weights.shape)}."
        )
    percent = (100 * weights.double()).round().flatten(2)
    if not ((percent >= 0) & (percent <= 100)).all():
        raise InputError(f"The {kind} weights must lie between 0 and 1, and none may be NaN.")
    return {
        "kind": kind,
        "name": KINDS[kind],
        "queries": [stored_label(token) for token in queries],
        "keys": [stored_label(token) for token in keys],
        "layers": [[bytes(head).hex() for head in layer] for layer in percent.long().tolist()],
    }


def for_each_weight(*parts: alt.Chart) -> alt.LayerChart:
    """Hand the parts a row for each of a head's weights. Equal tokens differ by position."""
    return (
        alt.layer(*parts)
        .transform_calculate(cell="sequence(length(datum.queries) * length(datum.keys))")
        .transform_flatten(["cell"])
        .transform_calculate(
            row="floor(datum.cell / length(datum.keys))", column="datum.cell % length(datum.keys)"
        )
        .transform_calculate(
            weight="toNumber('0x' + slice(datum.digits, 2 * datum.cell, 2 * datum.cell + 2)) / 100",
            query=label("datum.queries[datum.row]"),
            key=label("datum.keys[datum.column]"),
            query_y=f"{TOP} + {STEP} * (datum.row + 0.5)",
            key_y=f"{TOP} + {STEP} * (datum.column + 0.5)",
            key_x=f"{MAP_LEFT} + {STEP} * (datum.column + 0.5)",
        )
    )


def pixels(field: str) -> dict[str, Any]:
    return {"field": field, "type": "quantitative", "scale": None}


def token_labels(side: str, x: Any, y: Any, **style: Any) -> alt.Chart:
    """The queries' or the keys' tokens, once each."""
    first = "datum.column == 0" if side == "query" else "datum.row == 0"
    marks = alt.Chart().mark_text(limit=LABEL, baseline="middle", **TOKEN_FONT, **style)
    return marks.transform_filter(first).encode(x=x, y=y, text=f"{side}:N")


def lines(pointed: alt.Parameter) -> list[alt.Chart]:
    """Queries on the left, keys on the right, and a line for each weight."""
    strokes = (
        alt.Chart()
        .transform_filter("datum.weight > 0")
        .transform_filter(pointed)
        .mark_rule(color=BLUE, strokeWidth=2.5)
        .encode(x=alt.value(LINES_LEFT), x2=alt.value(LINES_RIGHT), y=pixels("query_y"))
        .encode(y2="key_y", opacity=pixels("weight"))
    )
    queries = token_labels("query", alt.value(LINES_LEFT - 5), pixels("query_y"), align="right")
    queries = queries.encode(opacity=alt.condition(pointed, alt.value(1), alt.value(0.45)))
    keys = token_labels("key", alt.value(LINES_RIGHT + 5), pixels("key_y"), align="left")
    return [strokes, queries.add_params(pointed), keys]


def grid() -> list[alt.Chart]:
    """The same weights as a heat map, with a row for each query."""
    scale = alt.Scale(domain=[0, 1], range=SEQUENTIAL, interpolate="rgb")
    legend = alt.Legend(orient="none", legendX=LINES_LEFT - 15, legendY=36, direction="horizontal")
    squares = (
        alt.Chart()
        .mark_square(size=STEP**2, opacity=1, stroke=GRID, strokeWidth=0.5)
        .encode(x=pixels("key_x"), y=pixels("query_y"), tooltip=["query:N", "key:N", "weight:Q"])
        .encode(fill=alt.Fill("weight:Q", scale=scale, legend=legend, title=None))
    )
    return [
        squares,
        token_labels("query", alt.value(MAP_LEFT - 5), pixels("query_y"), align="right"),
        token_labels("key", pixels("key_x"), alt.value(TOP - 5), align="left", angle=300),
    ]


def headings() -> list[alt.Chart]:
    """What is on show. A stack may be shallower than the slider is long."""
    title = "datum.name + ', layer ' + datum.layer + ' of ' + length(datum.layers)"
    texts: list[tuple[str, int, int, dict[str, Any]]] = [
        (f"{title} + ', head ' + head", 0, 8, {"align": "left", "size": 14}),
        ("kind == 'encoder' ? 'reading' : 'about to write'", LINES_LEFT - 5, TOP - 10, {}),
        ("'looks at'", LINES_RIGHT + 5, TOP - 10, {"align": "left", "color": GREY}),
    ]
    return [
        alt.Chart()
        .transform_calculate(heading=text)
        .mark_text(**style or {"align": "right", "color": GREY})
        .encode(x=alt.value(x), y=alt.value(y), text="heading:N")
        for text, x, y, style in texts
    ]


def check_choice(name: str, value: int, count: int) -> None:
    if value not in range(1, count + 1):
        raise InputError(f"{name} must be a whole number from 1 to {count}, not {value!r}.")


def attention_explorer(
    maps: "AttentionMaps", kind: str = "encoder", layer: int = 1, head: int = 1
) -> alt.LayerChart:
    """A chart of `Translator.attention`'s weights, with controls for the kind, layer and head.

    It opens at the given head. `kind` is "encoder", "decoder" or "cross", and layers and heads
    count from 1. Pointing at a token on the left, or at a square, shows that query's lines alone.
    """
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    data = [stored_kind(maps, name) for name in KINDS]
    layers, heads = getattr(maps, kind).shape[:2]
    check_choice("layer", layer, layers)
    check_choice("head", head, heads)
    menu = alt.binding_select(options=list(KINDS), labels=list(KINDS.values()), name="attention ")
    pointed = alt.selection_point("pointed", fields=["row"], on="pointerover", clear="pointerout")
    longest = max(len(maps.source), len(maps.target))
    pictures = for_each_weight(*lines(pointed), *grid())
    return (
        alt.layer(pictures, *headings(), data=alt.InlineData(values=data))
        .transform_filter("datum.kind == kind")
        .transform_calculate(layer="min(layer, length(datum.layers))")
        .transform_calculate(digits="datum.layers[datum.layer - 1][head - 1]")
        .add_params(
            alt.param(name="kind", value=kind, bind=menu),
            slider("layer", "layer", 1, max(len(row["layers"]) for row in data), value=layer),
            slider("head", "head", 1, heads, value=head),
        )
        .properties(
            width=MAP_LEFT + STEP * longest + LABEL // 2,
            height=TOP + STEP * longest,
            view=alt.ViewBackground(stroke=None),
            description="One head's attention weights, as lines between tokens and as a heat map.",
        )
    )
