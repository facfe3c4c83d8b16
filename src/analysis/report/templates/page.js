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
  if (spec.params?.some((param) => param.name === "readout")) {
    const line = (text, index) => Object.assign(document.createElement(index ? "span" : "strong"), { textContent: text + " " });
    const show = (_, lines) => part(".readout").replaceChildren(...lines.filter(Boolean).map(line));
    view.addSignalListener("readout", show);
    show(null, view.signal("readout"));
  }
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
