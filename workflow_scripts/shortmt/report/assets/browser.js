// The example browser. Users' text only ever enters the page as text nodes.
"use strict";

const CUT = "\x1f";
const PAGE_SIZE = 20;
const ERRORS = ["over", "under", "mistranslation", "misorder"];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const whole = (text) => text.replaceAll(CUT, "");
const words = (text) => (text ? text.split(CUT) : []);

// A hypothesis with its edits marked, and the reference words that it lacks put in their places.
function marked(text, edits, linksText, reference) {
  const links = linksText ? linksText.split(" ").map(Number) : [];
  const wanted = words(reference);
  const linked = new Set(links);
  const nodes = [];
  const addMissingAfter = (place) => {
    for (let next = place + 1; next < wanted.length && !linked.has(next); next++) {
      nodes.push(element("ins", "", wanted[next].trim()), " ");
    }
  };
  addMissingAfter(-1);
  words(text).forEach((piece, index) => {
    const word = piece.trimEnd();
    const edit = edits[index];
    if (edit === "o") nodes.push(element("del", "", word));
    else if (edit === "s") nodes.push(element("span", "moved", word));
    else if (edit === "m") {
      nodes.push(element("span", "wrong", word));
      nodes.push(element("span", "wanted", wanted[links[index]].trim()));
    } else nodes.push(word);
    nodes.push(piece.slice(word.length));
    if (links[index] >= 0) addMissingAfter(links[index]);
  });
  return nodes;
}

// Spans count code points, as Python does, whereas a string here is indexed by UTF-16 units.
function highlighted(text, spans, className) {
  const characters = Array.from(text);
  const nodes = [];
  let done = 0;
  for (const [start, end] of spans) {
    if (end <= done) continue;
    nodes.push(characters.slice(done, start).join(""));
    nodes.push(element("mark", className, characters.slice(Math.max(start, done), end).join("")));
    done = end;
  }
  return [...nodes, characters.slice(done).join("")];
}

function entry(label, nodes, isBlank) {
  const text = element("div", "text", ...(isBlank ? [element("span", "blank", "(empty) ")] : []), ...nodes);
  text.dir = "auto";
  return element("div", "entry", element("div", "aside", ...label), text);
}

function setUp(section) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const form = section.querySelector("form");
  const fields = form.elements;
  const [previous, next] = section.querySelectorAll(".pager button");
  const baseline = data.systems[data.baseline];
  const scored = data.references.length > 0;
  const semantic = "priority" in baseline;
  let lines = [];
  let page = 0;

  for (const system of data.systems) {
    system.total = data.source.map((_, line) =>
      scored ? ERRORS.reduce((sum, error) => sum + system[error][line], 0) : 0);
  }
  data.buckets.forEach((name, index) => fields.bucket.add(new Option(name, index)));
  data.systems.forEach((system, index) => fields.system.add(new Option(system.name, index)));
  data.flags.forEach((name, bit) => fields.flag.add(new Option(name, 1 << bit)));
  section.querySelectorAll(".edits").forEach((part) => { part.hidden = !scored; });
  const compared = scored && data.systems.length > 1;
  const offered = { line: true, priority: semantic, edits: scored, change: compared, gain: compared, loss: compared };
  [...fields.order.options].filter((option) => !offered[option.value]).forEach((option) => option.remove());
  fields.order.parentNode.hidden = fields.order.length < 2;
  fields.marks.value = semantic ? "meaning" : "edits";
  fields.marks.parentNode.hidden = !(semantic && scored);
  if (data.bucket.includes(0)) fields.bucket.value = "0";

  if (data.lines.length < data.total) {
    const [shown, total] = [data.lines.length, data.total].map((count) => count.toLocaleString("en"));
    form.before(element("p", "aside selection",
      `This page holds ${shown} of the ${total} segments, and filters and searches only those. `
      + "Up to half were chosen for their flags, and the others evenly from each bucket, so they are not a random sample. "
      + "The tables and figures count all segments. ",
      element("code", "", "review.tsv"), " lists every flagged line with its texts, and a diagnosis's ",
      element("code", "", "segments.tsv"), " has a row for every output."));
  }

  const searchable = new Map();
  const holds = (column, line, query) => {
    if (!searchable.has(column)) searchable.set(column, column.map((text) => whole(text).toLowerCase()));
    return searchable.get(column)[line].includes(query);
  };
  const chosenSystems = () => (fields.system.value ? [data.systems[fields.system.value]] : data.systems);

  function select() {
    const systems = chosenSystems();
    const bucket = fields.bucket.value;
    const error = fields.error.value;
    const flag = Number(fields.flag.value);
    const query = fields.search.value.trim().normalize("NFC").toLowerCase();
    const columns = [data.source, ...data.references, ...systems.map((system) => system.text)];
    const fits = (system, line) => (!error || system[error][line]) && (!flag || system.flags[line] & flag);
    lines = [...data.source.keys()].filter((line) =>
      (!bucket || data.bucket[line] === Number(bucket))
      && systems.some((system) => fits(system, line))
      && (!query || columns.some((column) => holds(column, line, query))));

    const change = (system, line) => system.total[line] - baseline.total[line];
    const measure = {
      priority: (system, line) => system.priority[line],
      edits: (system, line) => (error ? system[error] : system.total)[line],
      change: (system, line) => Math.abs(change(system, line)),
      gain: (system, line) => -change(system, line),
      loss: change,
    }[fields.order.value];
    if (measure) {
      // The baseline has no change of its own, so choosing it sorts by the others'.
      const alone = systems.length === 1 && systems[0] === baseline && !["edits", "priority"].includes(fields.order.value);
      const among = alone ? data.systems : systems;
      const size = new Map(lines.map((line) => [line, Math.max(...among.map((s) => measure(s, line)))]));
      lines.sort((a, b) => size.get(b) - size.get(a) || a - b);
    }
    page = 0;
    show();
  }

  function hypothesis(system, line) {
    const about = [system.name, system.about];
    let nodes = [system.text[line]];
    if (scored) {
      const change = system.total[line] - baseline.total[line];
      const reference = system.reference[line];
      about.push(`${system.total[line]} edit${system.total[line] === 1 ? "" : "s"}`
        + (change ? ` (${change > 0 ? "+" : "−"}${Math.abs(change)})` : "")
        + (data.references.length > 1 ? ` from reference ${reference}` : ""));
      nodes = marked(system.text[line], system.edits[line], system.links[line], data.references[reference - 1][line]);
    }
    if (semantic) about.push(`priority ${system.priority[line].toFixed(2)}`);
    const byMeaning = fields.marks.value === "meaning";
    if (byMeaning) nodes = highlighted(system.exact[line] ?? whole(system.text[line]), system.added[line] ?? [], "added");
    const flags = data.flags.filter((_, bit) => system.flags[line] & (1 << bit));
    const label = [about.filter(Boolean).join(" · "), ...flags.map((name) => element("span", "flag", name))];
    const made = entry(label, nodes, !system.text[line]);
    // Each system omits other words, so each has its own copy of the source.
    if (byMeaning && system.omitted[line]) {
      const source = element("bdi", "", ...highlighted(data.source[line], system.omitted[line], "omitted"));
      made.append(element("div", "lacking", "omitted from: ", source));
    }
    return made;
  }

  function segment(line) {
    const plain = (label, text) => entry([label], [whole(text)], !text);
    const references = data.references.map((texts, index) =>
      plain(data.references.length > 1 ? `reference ${index + 1}` : "reference", texts[line]));
    const systems = [...new Set([baseline, ...chosenSystems()])];
    const place = data.lines[line];
    return element("article", "segment",
      element("div", "aside", `${data.names?.[place] ?? `Line ${place + 1}`} · ${data.buckets[data.bucket[line]]}`),
      element("div", "", plain("source", data.source[line]), ...references),
      element("div", "", ...systems.map((system) => hypothesis(system, line))));
  }

  function show() {
    section.querySelectorAll("[data-marks]").forEach((legend) => {
      legend.hidden = legend.dataset.marks !== fields.marks.value || !(scored || semantic);
    });
    const start = page * PAGE_SIZE;
    const shown = lines.slice(start, start + PAGE_SIZE);
    section.querySelector(".segments").replaceChildren(...shown.map(segment));
    section.querySelector("[role=status]").textContent = lines.length
      ? `${start + 1}–${start + shown.length} of ${lines.length.toLocaleString("en")} segments`
      : "No segment matches";
    previous.disabled = page === 0;
    next.disabled = start + PAGE_SIZE >= lines.length;
  }

  form.addEventListener("input", (event) => {
    if (event.target === fields.marks) return show();
    if (event.target === fields.error && fields.error.value) fields.marks.value = "edits";
    return select();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  previous.addEventListener("click", () => { page--; show(); });
  next.addEventListener("click", () => { page++; show(); });
  select();
}

document.querySelectorAll(".browser").forEach(setUp);
