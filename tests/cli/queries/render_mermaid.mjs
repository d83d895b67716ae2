// Renders the diagram on stdin with the packages in the folder given, and prints what its labels hold.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(`${process.argv[2]}/`);
const { window } = new (require("jsdom").JSDOM)("<body></body>");
Object.assign(globalThis, { window, document: window.document, CSSStyleSheet: window.CSSStyleSheet });
// jsdom lays nothing out, so every size is made up.
window.SVGElement.prototype.getBBox = () => ({ x: 0, y: 0, width: 80, height: 20 });
window.SVGElement.prototype.getComputedTextLength = () => 80;

const { default: mermaid } = await import(pathToFileURL(require.resolve("mermaid")));
const { svg } = await mermaid.render("diagram", readFileSync(0, "utf8"));
document.body.innerHTML = svg;

const all = (selector) => [...document.querySelectorAll(selector)];
const tags = all("span.nodeLabel *, span.edgeLabel *").map((each) => each.tagName);
all("br").forEach((each) => each.replaceWith("\n"));
const texts = (selector) => all(selector).map((each) => each.textContent);
console.log(JSON.stringify({ nodes: texts("span.nodeLabel"), edges: texts("span.edgeLabel"), tags }));
