"""Trees as pictures. Needs the `plots` extra."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from transformer.parsing.scoring import spans
from transformer.parsing.trees import Tree, Word, walk
from transformer.plots.palette import BLUE, GREY, INK, RED


@dataclass
class Node:
    """A phrase or a tag with its place. x counts letters, and y levels above the words."""

    label: str
    parent: "Node | None"
    begin: int  # the steps of the walk at which it begins and ends
    end: int = 0
    x: float = 0.0
    y: int = 0
    word: str = ""


def lay_out(tree: Tree) -> list[Node]:
    """Words stand in a row, and each phrase just above its children. Children come first."""
    nodes, edge = list[Node](), 0.0
    stack: list[tuple[Node, list[Node]]] = []
    for step, (kind, part) in enumerate(walk(tree)):
        parent = stack[-1][0] if stack else None
        if kind == "begin":
            stack.append((Node(part.label, parent, step), []))
            continue
        if isinstance(part, Word):
            width = max(len(part.text), len(part.label), 3) + 1.5
            node = Node(part.label, parent, step, step, edge + width / 2, word=part.text)
            edge += width
        else:
            node, children = stack.pop()
            node.end, node.x = step, (children[0].x + children[-1].x) / 2
            node.y = 1 + max(child.y for child in children)
        if stack:
            stack[-1][1].append(node)
        nodes.append(node)
    return nodes


def unmatched(tree: Tree, other: Tree, reference: Tree) -> list[bool]:
    """For each phrase of `tree`, in the order of their ends, whether `other` lacks it."""
    left, marks = Counter(spans(other, reference)), []
    for span in spans(tree, reference):
        marks.append(span is not None and left[span] <= 0)
        left[span] -= 1
    return marks


def draw_tree(axes: Axes, tree: Tree, marked: list[bool] | None = None) -> None:
    """Draw a tree. The phrases that `unmatched` has marked are red, and in a frame."""
    nodes, marks = lay_out(tree), iter(marked or ())
    # Words may be a user's, so a dollar sign must not start a formula.
    style: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}
    for node in nodes:
        if up := node.parent:  # straight up, then across, so that no two lines cross
            xs, ys = [node.x, node.x, up.x], [node.y, up.y - 0.7, up.y - 0.15]
            axes.plot(xs, ys, color=GREY, linewidth=1)
        wrong = not node.word and next(marks, False)
        colour = GREY if node.word else RED if wrong else BLUE
        box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": RED if wrong else "white"}
        font = {"size": 8} if node.word else {"size": 9, "weight": "bold"}
        axes.text(node.x, node.y, node.label, color=colour, bbox=box, **font, **style)
        if node.word:
            axes.text(node.x, -0.7, node.word, color=INK, size=10, **style)
    last = max(nodes, key=lambda node: (bool(node.word), node.x))
    axes.set(xlim=(0, last.x + len(last.word) / 2 + 2), ylim=(-1.1, nodes[-1].y + 0.5))
    axes.set_axis_off()
