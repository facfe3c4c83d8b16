// Loadbook's charts take the page's width, and leave their title, sliders and read-out to the page,
// where text wraps and screen readers find it. Other charts are drawn as they are.
async function draw(figure) {
  const part = (selector) => figure.querySelector(selector);
  const spec = JSON.parse(part("script").textContent);
  const ours = !figure.classList.contains("foreign");
  const options = { mode: "vega-lite", renderer: "svg", actions: false, defaultStyle: false, bind: part(".controls") };
  delete spec.$schema;
  if (ours) {
    delete spec.title;
    delete spec.vconcat[0].title;
    spec.background = null;
    for (const panel of spec.vconcat) panel.width = figure.clientWidth;
  }
  const { view } = await vegaEmbed(part(".view"), spec, options);
  // The chart is one image, which its container describes.
  part(".view > svg").setAttribute("aria-hidden", "true");
  part(".view").setAttribute("role", "img");
  part(".view").setAttribute("aria-label", spec.description ?? "A chart");
  if (!ours) return;

  // The legend and the axes rearrange for the width that is left to them, so the chart is measured twice.
  let width = figure.clientWidth;
  await view.resize().runAsync();
  new ResizeObserver(async () => {
    if (figure.clientWidth === width) return;
    await view.width((width = figure.clientWidth)).runAsync();
    await view.resize().runAsync();
  }).observe(figure);

  for (const group of figure.querySelectorAll(".vega-bind:has(.vega-bind-radio)")) {
    group.setAttribute("role", "radiogroup");
    group.setAttribute("aria-label", group.querySelector(".vega-bind-name").textContent);
  }
  if (spec.params?.some((param) => param.name === "readout")) followSliders(figure, view);
}

// The title and the downloads are of the case as measured, until a slider moves.
function followSliders(figure, view) {
  const caption = figure.querySelector("figcaption");
  const measured = caption.textContent;
  const line = (text, index) => Object.assign(document.createElement(index ? "span" : "strong"), { textContent: text + " " });
  const show = () => {
    const lines = view.signal("readout").filter(Boolean);
    figure.querySelector(".readout").replaceChildren(...lines.map(line));
    caption.textContent = view.signal("moved") ? `What if: ${lines[0]}` : measured;
  };
  for (const signal of ["readout", "moved"]) view.addSignalListener(signal, show);
  show();

  figure.querySelector(".downloads")?.addEventListener("click", async (event) => {
    if (!event.target.download || !view.signal("moved")) return;
    event.preventDefault();
    const [, name, kind] = event.target.download.match(/(.*)\.(\w+)/);
    const href = await picture(figure, view, kind);
    Object.assign(document.createElement("a"), { href, download: `${name}-what-if.${kind}` }).click();
  });
}

// The chart as its sliders stand, on white and under its read-out, as the address of a PNG or SVG.
async function picture(figure, view, kind) {
  const spec = JSON.parse(figure.querySelector("script").textContent);
  const inputs = spec.params.filter((param) => param.bind);
  for (const input of inputs) input.value = view.signal(input.name);
  const wrapped = (text, letters) => text.match(new RegExp(`\\S.{0,${letters}}(?= |$)`, "g")) ?? [];
  const [first, ...rest] = view.signal("readout");
  const settings = inputs.map((input) => `${input.bind.name}: ${input.value}.`).join(" ");
  const subtitle = [...rest, settings].flatMap((text) => wrapped(text, 105));
  spec.title = { text: wrapped(`What if: ${first}`, 80), subtitle, subtitleFontSize: 13, anchor: "start" };
  delete spec.$schema;
  delete spec.vconcat[0].title;
  const drawn = await vegaEmbed(document.createElement("div"), spec, { mode: "vega-lite", actions: false });
  return drawn.view.toImageURL(kind, kind === "png" ? 2 : 1).finally(drawn.finalize);
}

(async () => {
  for (const figure of document.querySelectorAll("figure.chart")) {
    try {
      await draw(figure);
    } catch (error) {
      console.error(error);
      const view = figure.querySelector(".view");
      view.textContent = `This chart could not be drawn. ${view.getAttribute("aria-label")}`;
    }
  }
  document.documentElement.dataset.drawn = "";
})();

// Paper cannot be unfolded. The list of files is printed only if the reader has opened it.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open], .lengthy)")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
