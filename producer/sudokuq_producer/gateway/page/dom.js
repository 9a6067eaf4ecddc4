export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

// Strings become text nodes, so nothing that a user wrote is ever read as markup.
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

export function warn(node, text) {
  const isNew = node.textContent !== text;
  say(node, text);
  if (text && isNew) node.scrollIntoView({ block: "nearest" });
}

// A disabled button would lose the keyboard's focus, so one that is at work only says so.
export function showWork(button, text) {
  button.ariaDisabled = text ? "true" : null;
  button.textContent = text || button.dataset.label;
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
