// Hands a picture or a table to the browser, as a download.

const LINES_IN_A_PIECE = 20000;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

// A spreadsheet runs a cell that starts so, even within quotes. Some also split a cell at a
// semicolon or a tab.
const FORMULA = /(?<=^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

// A number that is not finite becomes an empty cell. An apostrophe keeps text from being a formula.
export function csvCell(value) {
  if (typeof value === "number") return Number.isFinite(value) ? `${value}` : "";
  if (!value || NUMBER.test(value)) return value ?? "";
  const text = value.replace(FORMULA, "'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll("\"", "\"\"")}"` : text;
}

// The shortest number that is the same f32, where the array is of those.
export function exact(values, index) {
  const value = values?.[index] ?? NaN;
  if (!(values instanceof Float32Array)) return value;
  for (let digits = 6; digits < 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
  return Number(value.toPrecision(9));
}

function download(blob, title, ending) {
  const name = title.replace(/[^\w.]+/g, "-").replace(/^[-.]+|[-.]+$/g, "") || "view";
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), {href, download: `${name}.${ending}`}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export function saveCsv(title, rows) {
  const pieces = [];
  let lines = [];
  for (const row of rows) {
    if (lines.push(`${row.map(csvCell).join(",")}\n`) < LINES_IN_A_PIECE) continue;
    pieces.push(new Blob([lines.join("")]));
    lines = [];
  }
  download(new Blob([...pieces, lines.join("")], {type: "text/csv"}), title, "csv");
}

export function savePng(title, canvas) {
  canvas.toBlob((blob) => download(blob, title, "png"));
}
