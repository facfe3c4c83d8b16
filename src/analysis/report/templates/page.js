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
    options.patch = wrapAxisTitles;
  }
  const { view } = await vegaEmbed(part(".view"), spec, options);
  figure.view = view;
  // The chart is one image, which its container describes.
  part(".view > svg").setAttribute("aria-hidden", "true");
  part(".view").setAttribute("role", "img");
  part(".view").setAttribute("aria-label", spec.description ?? "A chart");
  // After Back, a browser would put each slider where it was left, and tell neither its label nor the chart.
  for (const input of figure.querySelectorAll("input, select")) input.autocomplete = "off";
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
  const has = (name) => spec.params?.some((param) => param.name === name);
  if (has("readout")) followSliders(figure, view);

  // The files that the links hold are of the chart as it began.
  part(".downloads")?.addEventListener("click", async (event) => {
    const moved = has("moved") && view.signal("moved");
    const zoom = has("zoom") && view.signal("zoom").x;
    if (!event.target.download || !(moved || zoom || "extended" in figure.dataset)) return;
    event.preventDefault();
    const [, name, kind] = event.target.download.match(/(.*)\.(\w+)/);
    const shown = JSON.parse(part("script").textContent);
    if (moved) setSliders(shown, view);
    if (zoom) for (const panel of shown.vconcat) panel.layer[0].encoding.x.scale.domain = zoom;
    const href = await picture(shown, kind);
    Object.assign(document.createElement("a"), { href, download: `${name}-${moved ? "what-if" : zoom ? "zoomed" : "extended"}.${kind}` }).click();
  });
}

const wrapped = (text, letters) => text.match(new RegExp(`\\S.{0,${letters - 1}}(?= |$)|\\S{${letters}}`, "g")) ?? [];

// Vega-Lite has one title for an axis. The Vega that it becomes can choose among several by the width.
function wrapAxisTitles(group) {
  for (const axis of group.axes ?? []) {
    if (typeof axis.title !== "string") continue;
    const lines = [600, 400, 280, 170].reduceRight(
      (narrower, width) => `width >= ${width} ? ${JSON.stringify(wrapped(axis.title, Math.floor(width / 7)))} : ${narrower}`,
      JSON.stringify(wrapped(axis.title, 18)),
    );
    axis.title = { signal: lines };
    if (axis.titleY) axis.titleY = { signal: `${axis.titleY} - 15 * (length(${lines}) - 1)` };
  }
  group.marks?.forEach(wrapAxisTitles);
  return group;
}

// The title is of the case as measured, until a slider moves.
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
}

// Put a spec's sliders where the view's stand, and its read-out in place of its title.
function setSliders(spec, view) {
  const inputs = spec.params.filter((param) => param.bind);
  for (const input of inputs) input.value = view.signal(input.name);
  const [first, ...rest] = view.signal("readout");
  const settings = inputs.map((input) => `${input.bind.name}: ${input.value}.`).join(" ");
  const subtitle = [...rest, settings].flatMap((text) => wrapped(text, 105));
  spec.title = { text: wrapped(`What if: ${first}`, 80), subtitle, subtitleFontSize: 13, anchor: "start" };
  delete spec.vconcat[0].title;
}

// A spec on white, as the address of a PNG or SVG.
async function picture(spec, kind) {
  delete spec.$schema;
  const drawn = await vegaEmbed(document.createElement("div"), spec, { mode: "vega-lite", actions: false });
  return drawn.view.toImageURL(kind, kind === "png" ? 2 : 1).finally(drawn.finalize);
}

(async () => {
  for (const figure of document.querySelectorAll("figure.chart")) {
    try {
      await draw(figure);
      offerSeries(figure);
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
