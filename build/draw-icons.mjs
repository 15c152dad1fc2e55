import { writeFileSync } from "node:fs";
import { Resvg } from "@resvg/resvg-js";

/** Draws build/icons: `npm run icons`. The PNGs are committed, so a build needs no renderer. */

/** A clasp purse, in a 32-unit square. @param {string} colour */
const purse = (colour) => `
  <g fill="${colour}">
    <circle cx="13.7" cy="6.6" r="2.1"/><circle cx="18.3" cy="6.6" r="2.1"/>
    <rect x="7" y="9.2" width="18" height="2.8" rx="1.4"/>
    <path d="M8.2 13.4h15.6c2.4 2.6 4 5.6 4 8.3 0 3.7-2.8 5.8-6.6 5.8H10.8c-3.8 0-6.6-2.1-6.6-5.8 0-2.7 1.6-5.7 4-8.3z"/>
  </g>`;

/** Each state differs in shape as well as in colour, since the macOS menu bar has no colour. */
const BADGES = {
  idle: undefined,
  waiting: { colour: "#f59e0b", shape: '<circle cx="24.5" cy="24.5" r="6"/>' },
  paused: { colour: "#94a3b8", shape: '<path d="M19.5 19h3.8v11h-3.8zM25.7 19h3.8v11h-3.8z"/>' },
  trouble: {
    colour: "#ef4444",
    shape: '<path fill-rule="evenodd" d="M24.5 17.5l7 13h-14zM23.6 22v4.4h1.8V22zM23.6 27.4v1.8h1.8v-1.8z"/>',
  },
};

/** @param {string} name @param {number} size @param {string} content */
function draw(name, size, content) {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">${content}</svg>`;
  writeFileSync(`build/icons/${name}.png`, new Resvg(svg, { fitTo: { mode: "width", value: size } }).render().asPng());
}

const NOTCH = '<mask id="notch"><rect width="32" height="32" fill="#fff"/><circle cx="24.5" cy="24.5" r="8.4"/></mask>';

for (const [state, badge] of Object.entries(BADGES)) {
  /** @param {string} colour @param {string} [badgeColour] */
  const icon = (colour, badgeColour) =>
    badge
      ? `${NOTCH}<g mask="url(#notch)">${purse(colour)}</g><g fill="${badgeColour}">${badge.shape}</g>`
      : purse(colour);
  draw(`tray/${state}`, 64, icon("#14a394", badge?.colour));
  draw(`tray/${state}Template`, 18, icon("#000", "#000"));
  draw(`tray/${state}Template@2x`, 36, icon("#000", "#000"));
}

const tile = `
  <linearGradient id="teal" x2="0" y2="1"><stop stop-color="#14a394"/><stop offset="1" stop-color="#0b5f58"/></linearGradient>
  <rect x="3" y="3" width="26" height="26" rx="5.9" fill="url(#teal)"/>
  <g transform="translate(5.6 5.4) scale(.65)">${purse("#fff")}</g>`;
draw("icon", 1024, tile);
draw("tray/window", 128, tile);
