// A timeline carries its run's other series, and the reader can add any of them as a panel.
// The chart's spec in the page is rewritten and drawn again, so that a download shows what is on screen.
const MOST_LISTED = 50;

function offerSeries(figure) {
  const original = figure.querySelector("script").textContent;
  const stock = JSON.parse(original).usermeta?.series;
  if (!stock) return;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const chosen = new Set();
  const search = make("input", { type: "search", placeholder: "Search by name or label", ariaLabel: "Search the series" });
  const list = make("ul");
  const status = make("p", { role: "status" });
  const picker = make("details", { className: "series" });
  picker.append(make("summary", { textContent: `Add any of ${stock.tracks.length.toLocaleString("en")} series` }), search, list, status);
  figure.after(picker);

  let drawing = Promise.resolve();
  async function redraw() {
    const spec = JSON.parse(original);
    for (const track of chosen) addPanel(spec, track, stock.seconds);
    const zoom = figure.view.signal("zoom").x;
    // A copy has none of the old chart's listeners.
    const fresh = figure.cloneNode(true);
    fresh.querySelector("script").textContent = JSON.stringify(spec);
    fresh.toggleAttribute("data-extended", chosen.size > 0);
    figure.view.finalize();
    figure.replaceWith(fresh);
    await draw((figure = fresh));
    if (zoom) await figure.view.signal("zoom_x", zoom).runAsync();
  }

  function row(track) {
    const box = make("input", { type: "checkbox", checked: chosen.has(track) });
    box.addEventListener("change", () => {
      box.checked ? chosen.add(track) : chosen.delete(track);
      drawing = drawing.then(redraw).catch(console.error);
    });
    const item = make("li");
    item.appendChild(make("label")).append(box, track.name);
    return item;
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = stock.tracks.filter((track) => words.every((word) => track.name.toLowerCase().includes(word)));
    list.replaceChildren(...[...new Set([...found.slice(0, MOST_LISTED), ...chosen])].map(row));
    const more = found.length - MOST_LISTED;
    status.textContent = more > 0 ? `${more.toLocaleString("en")} more match. Type to narrow the list.` : found.length ? "" : "No series matches.";
  }
  search.addEventListener("input", filter);
  filter();
}

// The new panel takes the last one's frame, cursor and shading, and its place above the time axis.
function addPanel(spec, track, seconds) {
  const last = spec.vconcat.at(-1);
  const number = spec.vconcat.length;
  const isShared = (layer) => /^(panel|sensor|cursor)_/.test(layer.name) || layer.encoding?.x2?.field === "end";
  const panel = structuredClone({ ...last, layer: last.layer.filter(isShared), height: 60 });
  for (const layer of panel.layer) if (layer.name) layer.name = layer.name.replace(/\d+$/, number);
  for (const param of spec.params) param.views.push(param.views[0].replace(/\d+$/, number));
  Object.assign(last.layer[0].encoding.x.axis, { labels: false, title: null });

  const y = panel.layer[0].encoding.y;
  y.scale = { domain: [Math.min(0, track.low), Math.max(0, track.high) * 1.15 || 1], nice: false };
  y.axis = { ...y.axis, title: track.name, format: Math.max(-track.low, track.high) < 1e5 ? ",~f" : "~s" };
  const values = track.values.split(",").map((text, index) => {
    const value = text ? Number((track.low + (text * (track.high - track.low)) / track.levels).toPrecision(3)) : null;
    return { x: seconds[index], y: value, tip: { Second: seconds[index], Value: value } };
  });
  const field = (name) => ({ field: name, type: "quantitative" });
  panel.layer.splice(-1, 0, {
    name: `added_${number}`,
    data: { values },
    mark: { type: "line", stroke: spec.config.axis.labelColor, strokeWidth: 2, clip: true, tooltip: { expr: "datum.tip" } },
    encoding: { x: field("x"), y: field("y") },
  });
  spec.vconcat.push(panel);
}
