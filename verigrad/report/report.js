// Text from a run enters the page only as text nodes.
"use strict";
const PAGE_SIZE = 25;
const byId = (id) => document.getElementById(id);
const { samples, colours } = JSON.parse(byId("data").textContent);
const filters = byId("filters").elements;
let matches = [];
let page = 0;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children.map((child) => child ?? ""));
  return made;
}

function statusOf(sample) {
  const swatch = element("i");
  swatch.className = "swatch";
  swatch.style.background = colours[sample.status] ?? "gray";
  return element("span", swatch, sample.status);
}

function block(title, ...content) {
  const pre = element("pre", ...content);
  pre.dataset.part = title;
  return [element("h3", title), pre];
}

function showSample(sample, button) {
  for (const each of byId("list").children) each.ariaCurrent = each === button;
  if (!sample) return byId("sample").replaceChildren("No sample in this page matches.");
  const facts = [
    sample.run, `${sample.stage} step ${sample.step}`, sample.passed ? "passed" : "not passed",
    `reward ${sample.reward ?? "none"}`, `weights ${sample.weight_version}`,
    ...(sample.tokens === null ? [] : [`${sample.tokens} tokens`]),
    ...(sample.finish_reason === "length" ? ["cut off"] : []),
  ];
  const diff = sample.diff?.map((line) => element({ "+": "ins", "-": "del" }[line[0]] ?? "span", line));
  byId("sample").replaceChildren(
    element("b", statusOf(sample), " · ", sample.task_id), " ", element("small", facts.join(" · ")),
    ...(sample.message ? block("Verdict", sample.message) : []),
    ...(diff ? block("Changes to the broken completion", ...(diff.length ? diff : ["None."])) : []),
    ...block("Completion", sample.completion),
    ...block("Prompt", sample.prompt),
    ...(sample.details === "{}" ? [] : block("Details", sample.details)),
  );
}

function showPage(number) {
  page = number;
  const start = page * PAGE_SIZE;
  const shown = matches.slice(start, start + PAGE_SIZE);
  const buttons = shown.map((sample) => {
    const task = element("span", sample.diff ? element("small", "repair ") : "", sample.task_id);
    const button = element("button", element("small", sample.step), statusOf(sample), task, element("span", sample.reward));
    button.onclick = () => showSample(sample, button);
    return button;
  });
  byId("list").replaceChildren(...buttons);
  byId("count").textContent = `${shown.length ? start + 1 : 0} to ${start + shown.length} of ${matches.length}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + PAGE_SIZE >= matches.length;
  showSample(shown[0], buttons[0]);
}

const CHOICES = ["run", "stage", "status", "kind"];

function filter() {
  const text = filters.text.value.toLowerCase();
  const from = Number(filters.from.value || -Infinity);
  const to = Number(filters.to.value || Infinity);
  matches = samples.filter((sample) =>
    CHOICES.every((name) => !filters[name].value || sample[name] === filters[name].value) &&
    sample.step >= from && sample.step <= to && sample.searchable.includes(text));
  showPage(0);
}

for (const sample of samples) {
  sample.kind = sample.diff ? "repair" : "fresh";
  sample.searchable = [sample.task_id, sample.prompt, sample.completion, sample.message, sample.error].join("\n").toLowerCase();
}
samples.reverse();
for (const name of CHOICES) {
  const values = [...new Set(samples.map((sample) => sample[name]))].filter(Boolean).sort();
  filters[name].append(...values.map((value) => new Option(value, value)));
}
byId("filters").oninput = filter;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("previous").onclick = () => showPage(page - 1);
byId("next").onclick = () => showPage(page + 1);
for (const link of document.querySelectorAll("#errors a")) {
  link.onclick = () => {
    byId("filters").reset();
    filters.run.value = link.dataset.run;
    filters.text.value = link.textContent;
    filter();
  };
}
filter();

for (const figure of document.querySelectorAll("figure")) {
  const readings = JSON.parse(figure.dataset.readings);
  const svg = figure.querySelector("svg");
  svg.onpointermove = (event) => {
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const nearest = (points) => points.reduce((a, b) => (Math.abs(b[0] - x) < Math.abs(a[0] - x) ? b : a));
    const [at, step] = nearest(readings.flatMap((each) => each.points));
    const lines = readings.map(({ name, points }) => {
      const [, ownStep, value] = nearest(points);
      return `${name}: ${value}${ownStep === step ? "" : ` (step ${ownStep})`}`;
    });
    svg.querySelector(".cursor").setAttribute("transform", `translate(${at})`);
    figure.querySelector("output").textContent = [`step ${step}`, ...lines].join("\n");
  };
}
