"""The diagram for chapter 20: Table 3's five groups of rows, each one step from the base."""

from tools.diagrams.canvas import Canvas

GROUPS = [
    ("A. Heads", "blue", "h = 1, 16"),
    ("B. Keys", "key", "d_{k} = 8"),
    ("C. Size", "green", "N = 1, 4\nd_{model} = 64"),
    ("D. Regularisation", "orange", "dropout 0.1 → 0\nsmoothing 0.1 → 0\n(on Multi30k)"),
    ("E. Positions", "purple", "a learned table"),
]


def rows() -> Canvas:
    canvas = Canvas(700, 280, "The base model, and five groups of rows that each change one thing")
    canvas.box(350, 54, 400, 76)
    canvas.text(350, 32, "Our base", bold=True)
    sizes = "N = 2,  d_{model} = 128,  d_{ff} = 512,  h = 4,  d_{k} = d_{v} = 32"
    canvas.text(350, 65, f"{sizes}\nno dropout,  smoothing 0.1,  sinusoids", size=13)
    for index, (title, colour, values) in enumerate(GROUPS):
        x = 74 + 138 * index
        canvas.arrow((230 + 60 * index, 92), (x, 156), colour=colour)
        canvas.box(x, 210, 130, 104, colour=colour)
        canvas.text(x, 176, title, size=13, bold=True)
        canvas.text(x, 222, values, size=13)
    return canvas


def diagrams() -> dict[str, Canvas]:
    return {"variations-rows": rows()}
