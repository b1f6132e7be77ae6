const place = name => columns.indexOf(name);
const field = name => document.getElementById(`field-${place(name)}`);

function refuse(name, rule) {
  field(name).setAttribute("aria-invalid", "true");
  throw new RangeError(`${name} must be ${rule}.`);
}

function number(name) {
  const text = field(name).value.trim().toLowerCase();
  if (blanks.includes(text)) return NaN;
  // Many phones offer only a comma, but 1,250 has two readings.
  const plain = /^[-+]?[1-9]\d{0,2},\d{3}$/.test(text) ? "" : text.replace(",", ".");
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/.test(plain) || !isFinite(plain)) {
    refuse(name, "a plain number, such as 1250 or 0.5");
  }
  return Number(plain);
}

function moment(name) {
  if (field(name).validity.badInput) refuse(name, "complete");
  return field(name).valueAsNumber;
}

const days = name => Math.floor(moment(name) / 864e5);
const minutes = name => moment(name) / 6e4 - 1440 * days(name);
const month = name => new Date(days(name) * 864e5).getUTCMonth() + 1;

// The last choice, for anything else, has no level.
const category = name => ["", ...levels[place(name)]][field(name).selectedIndex];

const written = value => typeof value === "number" ? String(+value.toPrecision(12)) : value;

function update() {
  const problem = document.getElementById("problem");
  let found = {}, earned = [];
  for (const name of columns) field(name).removeAttribute("aria-invalid");
  try {
    [found, earned] = [outputs(), parts()];
    problem.textContent = "";
  } catch (error) {
    problem.textContent = error.message;
  }
  for (const output of document.querySelectorAll(".answers output")) {
    const value = output.dataset.value = found[output.id] ?? "";
    const share = output.id === "probability" && value !== "";
    output.textContent = found[output.id] === null ? "refer" : share ? `${+(100 * value).toPrecision(3)}%` : written(value);
  }
  document.querySelectorAll(".earned").forEach((cell, at) => {
    cell.textContent = (earned[at] > 0 ? "+" : "") + written(earned[at] ?? "");
  });
  for (const row of document.querySelectorAll("[data-key]")) {
    row.classList.toggle("chosen", row.dataset.key === found.band);
  }
}

for (const event of ["input", "change", "pageshow"]) addEventListener(event, update);
update();
