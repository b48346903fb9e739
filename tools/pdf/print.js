// What tools/pdf/printing.py asks of the page. The body is as wide here as it is on paper.

// Shrink what is too wide. Each round measures everything first, so it costs one layout.
function fit(selector, smallest) {
  let wide = [...document.querySelectorAll(selector)];
  for (let zoom = 0.96; zoom >= smallest; zoom -= 0.04) {
    wide = wide.filter((box) => box.scrollWidth > box.clientWidth);
    for (const box of wide) box.firstElementChild.style.zoom = zoom;
  }
  return wide.filter((box) => box.scrollWidth > box.clientWidth);
}

// Characters that are drawn just as an unassigned one is, because no font has them.
function charactersWithoutFont() {
  const pen = new OffscreenCanvas(32, 32).getContext("2d", { willReadFrequently: true });
  pen.font = "24px sans-serif";
  const drawn = (character) => {
    pen.clearRect(0, 0, 32, 32);
    pen.fillText(character, 2, 24);
    return pen.getImageData(0, 0, 32, 32).data.join();
  };
  const box = drawn("\u{10ffff}");
  const unusual = new Set(document.body.textContent.match(/[^\0-\xff\p{Cf}\p{M}\p{Z}]/gu));
  return [...unusual].filter((character) => drawn(character) === box).join("");
}

// A line may break after a formula, which would leave its full stop to begin the next.
function keepPunctuation(math) {
  const [marks] = math.nextSibling?.data?.match(/^[.,;:?)]+/) ?? [];
  if (!marks) return;
  math.nextSibling.deleteData(0, marks.length);
  math.append(marks);
  math.style.whiteSpace = "nowrap";
}

// Returns what would be wrong on paper.
async function prepare() {
  const faults = [];
  const noFont = charactersWithoutFont();
  for (const math of document.querySelectorAll(".math")) {
    const tex = math.textContent.trim().slice(2, -2); // Sphinx wraps it in \( \) or \[ \]
    try {
      katex.render(tex, math, { displayMode: math.matches("div"), output: "html" });
      keepPunctuation(math);
    } catch (error) {
      faults.push(error.message);
    }
  }
  for (const image of document.images) {
    if (!image.naturalWidth) faults.push(`a picture is missing: ${image.src}`);
  }
  for (const pre of document.querySelectorAll("pre")) {
    pre.classList.toggle("short", pre.textContent.split("\n").length < 20);
  }
  document.body.offsetHeight; // laying the book out makes the browser fetch KaTeX's fonts
  await document.fonts.ready;
  // Printed columns stay in line if they can. What is still too wide wraps.
  for (const box of fit(".output .highlight, .pst-scrollable-table-container", 0.79)) {
    box.classList.add("wrapped");
  }
  for (const math of fit("div.math", 0.5)) faults.push(`too wide: ${math.textContent}`);
  return { faults, noFont };
}

// Leaves only the title page and the contents, now with their page numbers.
function numberContents(pages) {
  for (const article of document.querySelectorAll("article")) article.remove();
  for (const link of document.querySelectorAll("nav div a")) {
    link.lastChild.textContent = pages[link.getAttribute("href").slice(1)];
  }
}
