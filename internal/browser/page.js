// Reads a page as text, and finds its controls again. The state lasts as long as the document.

/**
 * A control may come from a frame, where instanceof fails. So one type has the properties of every kind, each of which may be missing.
 * @typedef {HTMLElement & Partial<
 *   Pick<HTMLInputElement, "type" | "value" | "checked" | "disabled" | "readOnly" | "labels" | "form" | "select" | "alt" | "src"> &
 *   Pick<HTMLSelectElement, "options" | "selectedOptions"> & Pick<HTMLIFrameElement, "contentDocument"> & Pick<HTMLSlotElement, "assignedNodes">
 * >} Control
 * @typedef {{ url: string, title: string, text: string, controls: Record<number, string>, nextRef: number }} View
 * @typedef {{ refusal?: string, x?: number, y?: number }} Aim
 */

/** @type {typeof globalThis & { holdfast?: object }} */ (globalThis).holdfast ??= (() => {
  const maxCharacters = 1_000_000, maxControls = 5000, maxNodes = 200_000, maxDepth = 400;
  const controls = `a[href], button, input, textarea, select, summary, [contenteditable=""], [contenteditable=true], [onclick],
    [role=button], [role=link], [role=tab], [role=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch]`;
  const pressed = ["button", "submit", "reset", "image"], ticked = ["checkbox", "radio"];
  const picked = ["date", "time", "datetime-local", "month", "week", "range", "color"];
  /** @type {WeakMap<Control, number>} */
  const refs = new WeakMap();
  /** @type {Map<number, Control>} */
  let elements = new Map();

  /** @type {(text: unknown, limit?: number) => string} */
  const short = (text, limit = 120) => String(text ?? "").slice(0, 10 * limit).replace(/\s+/g, " ").trim().slice(0, limit).toWellFormed();
  /** @type {(element: Element, ...names: string[]) => boolean} */
  const is = (element, ...names) => names.includes(element.localName);
  /** @type {(element: Control, ...types: string[]) => boolean} */
  const isInput = (element, ...types) => is(element, "input") && types.includes(element.type ?? "");
  /** @type {(element: Control) => boolean} */
  const takesText = element =>
    element.isContentEditable || is(element, "textarea") || (is(element, "input") && !isInput(element, ...pressed, ...ticked, "file"));
  // A form's fields hide its properties of the same name, so these two go to the prototype.
  /** @type {(element: Element) => Iterable<Node>} */
  const childrenOf = element => Reflect.get(Node.prototype, "childNodes", Reflect.get(Element.prototype, "shadowRoot", element) ?? element);
  /** @type {(element: Element | null | undefined, name: string) => string} */
  const attribute = (element, name) => (element && Element.prototype.getAttribute.call(element, name)) ?? "";
  /** @type {(element: Element) => Document | ShadowRoot} */
  const rootOf = element => /** @type {Document | ShadowRoot} */ (element.getRootNode());
  /** @type {(select: Control, text: string) => HTMLOptionElement | undefined} */
  const optionOf = (select, text) => [...select.options ?? []].find(option => short(option.label).toLowerCase() === short(text).toLowerCase());

  /** @type {(element: Control) => string} */
  function nameOf(element) {
    const caption = is(element, "input") ? isInput(element, ...pressed) && element.value : !takesText(element) && !is(element, "select") && (element.innerText ?? element.textContent);
    const label = element.labels?.[0]?.innerText, [aria, placeholder, title, name] = ["aria-label", "placeholder", "title", "name"].map(key => attribute(element, key));
    return [caption || "", aria, label, placeholder, title, element.querySelector("img")?.alt, name].map(text => short(text)).find(Boolean) ?? "";
  }

  /** @type {(element: Control) => string} */
  function destinationOf(element) {
    if (is(element, "a") && element.hasAttribute("href")) return URL.parse(attribute(element, "href"), element.baseURI)?.href ?? "";
    const action = element.form && (attribute(element, "formaction") || attribute(element.form, "action"));
    return (action && URL.parse(action, element.baseURI)?.href) ?? "";
  }

  /**
   * An approval shows this, so it holds what a control does and not its passing state.
   * @type {(element: Control) => string}
   */
  function describe(element) {
    const kind = attribute(element, "role") || (is(element, "a") ? "link" : is(element, "input") ? element.type : element.localName);
    const to = destinationOf(element);
    return `${short(kind, 20)} ${JSON.stringify(nameOf(element))}` + (to ? ` -> ${short(to, 200)}` : "");
  }

  /** @type {(element: Control) => string} */
  function stateOf(element) {
    if (element.disabled) return " (disabled)";
    if (isInput(element, ...ticked) ? element.checked : attribute(element, "aria-checked") === "true") return " (checked)";
    if (is(element, "select")) {
      const labels = [...element.options ?? []].slice(0, 50).map(option => short(option.label, 60));
      return ` = ${JSON.stringify(short(element.selectedOptions?.[0]?.label))} of ${JSON.stringify(labels)}`;
    }
    if (!takesText(element) || !element.value) return "";
    return isInput(element, "password") ? " (filled in)" : ` = ${JSON.stringify(short(element.value, 500))}`;
  }

  /** @type {(nextRef: number) => View} */
  function read(nextRef) {
    /** @type {View["controls"]} */
    const described = {};
    /** @type {string[]} */
    const pieces = [];
    let size = 0, nodes = 0;
    /** @type {(text: string) => void} */
    const put = text => { pieces.push(text); size += text.length; };
    /** @type {() => boolean} */
    const full = () => size > maxCharacters || nodes > maxNodes;
    elements = new Map();

    /** @type {(node: Node, depth: number, around?: CSSStyleDeclaration) => void} */
    function walk(node, depth, around) {
      nodes++;
      if (node.nodeType === Node.TEXT_NODE && around?.visibility === "visible") {
        const text = (node.nodeValue ?? "").slice(0, maxCharacters);
        put(around.whiteSpace.startsWith("pre") ? text : text.replace(/\s+/g, " "));
      }
      if (node.nodeType === Node.ELEMENT_NODE && depth <= maxDepth) enter(/** @type {Control} */ (node), depth);
    }

    /** @type {(element: Control, depth: number) => void} */
    function enter(element, depth) {
      const style = getComputedStyle(element);
      if (is(element, "noscript") || style.display !== "contents" && !element.checkVisibility()) return;
      const gap = is(element, "td", "th") ? " | " : is(element, "br") || !/^(inline|contents)/.test(style.display) ? "\n" : "";
      put(gap + (/^h[1-6]$/.test(element.localName) ? "#".repeat(Number(element.localName[1])) + " " : ""));
      let inside = true;
      if (Element.prototype.matches.call(element, controls) && style.visibility === "visible" && elements.size < maxControls) {
        const ref = refs.get(element) ?? nextRef++;
        refs.set(element, ref);
        elements.set(ref, element);
        described[ref] = describe(element);
        put(` [${ref}: ${described[ref]}${stateOf(element)}] `);
        inside = !is(element, "input", "select", "textarea") &&
          (element.isContentEditable || element.textContent.trim().length > 120 || element.querySelector(controls) !== null);
      } else if (is(element, "img") && element.alt) {
        put(` [image: ${short(element.alt)}] `);
      } else if (is(element, "iframe", "frame")) {
        inside = false;
        if (element.contentDocument?.body) walk(element.contentDocument.body, depth + 1);
        else put(`\n[A frame from elsewhere: ${short(element.src, 200)}]\n`);
      }
      const assigned = (is(element, "slot") && element.assignedNodes?.()) || [];
      for (const child of !inside ? [] : assigned.length ? assigned : childrenOf(element)) {
        if (full()) return;
        walk(child, depth + 1, style);
      }
      if (gap === "\n") put(gap);
    }

    if (document.documentElement) walk(document.body ?? document.documentElement, 0);
    const lines = pieces.join("").split("\n").map(line => line.trimEnd()).filter(Boolean);
    if (full()) lines.push("[The rest of the page is too long to read.]");
    if (document.contentType === "application/pdf") lines.push("[This is a PDF, which the browser does not read. Try web_fetch.]");
    return { url: location.href.slice(0, 4096), title: short(document.title, 200), text: lines.join("\n").toWellFormed(), controls: described, nextRef };
  }

  /** @type {(ref: number, url: string, described: string, text: string | null) => Aim} */
  function aim(ref, url, described, text) {
    const element = elements.get(ref);
    if (!element?.isConnected || location.href.slice(0, 4096) !== url || describe(element) !== described) {
      return { refusal: "the page has changed since it was read. Read it again" };
    }
    if (element.disabled || element.readOnly && text !== null) return { refusal: "the control is disabled" };
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    keepInTab(element);
    return text === null ? pointAt(element) : focus(element, text);
  }

  /**
   * There is one tab, so what would open another opens here.
   * @type {(element: Control) => void}
   */
  function keepInTab(element) {
    const page = element.ownerDocument, fallback = attribute(page.querySelector("base[target]"), "target");
    const frames = [page, document].flatMap(each => [...each.querySelectorAll("iframe, frame")]).map(frame => attribute(frame, "name"));
    /** @type {(target: string) => boolean} */
    const leaves = target => !["", "_self", "_parent", "_top"].includes(target.toLowerCase()) && !frames.includes(target);
    if (leaves(attribute(element, "formtarget"))) element.setAttribute("formtarget", "_self");
    const opener = is(element, "a") ? element : element.form;
    if (opener && leaves(attribute(opener, "target") || fallback)) Element.prototype.setAttribute.call(opener, "target", "_self");
  }

  /** @type {(element: Control) => Aim} */
  function pointAt(element) {
    if (is(element, "a") && !/^(https?:|javascript:|$)/.test(destinationOf(element))) return { refusal: "the link is neither http nor https" };
    const box = [...element.getClientRects()].find(rect => rect.width && rect.height) ?? element.getBoundingClientRect();
    let x = box.left + box.width / 2, y = box.top + box.height / 2;
    for (let /** @type {Element | null | undefined} */ target = element; target; ) {
      const hit = rootOf(target).elementFromPoint(x, y);
      if (!target.contains(hit) && hit?.closest("label")?.control !== target) return { refusal: "something else covers the control. Take a screenshot to see what" };
      target = target.ownerDocument.defaultView?.frameElement;
      if (target) {
        const frame = target.getBoundingClientRect();
        x += frame.left + target.clientLeft;
        y += frame.top + target.clientTop;
      }
    }
    return { x, y };
  }

  /** @type {(element: Control, text: string) => Aim} */
  function focus(element, text) {
    if (is(element, "select") ? !optionOf(element, text) : !takesText(element)) {
      return { refusal: is(element, "select") ? "the list has no such option" : "the control takes no text" };
    }
    if (isInput(element, ...picked) && text && !Object.assign(/** @type {Control} */ (element.cloneNode()), { value: text }).value) {
      return { refusal: `that is no ${element.type}. Write it in ISO 8601, as in 2026-03-01 or 07:00` };
    }
    element.focus();
    if (rootOf(element).activeElement !== element) return { refusal: "the control does not take the focus" };
    if (element.isContentEditable) element.ownerDocument.getSelection()?.selectAllChildren(element);
    else element.select?.();
    return {};
  }

  /**
   * Sets a control that is picked from, not typed into, and says whether it was one.
   * @type {(ref: number, text: string) => boolean}
   */
  function choose(ref, text) {
    const element = elements.get(ref);
    if (!element) return false;
    const option = is(element, "select") && optionOf(element, text);
    if (option) option.selected = true;
    else if (isInput(element, ...picked)) element.value = text;
    else return false;
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
    return true;
  }

  /** @type {(screens: number) => boolean} */
  function scroll(screens) {
    scrollTo({ top: screens * innerHeight, behavior: "instant" });
    return true;
  }

  return { read, aim, choose, scroll };
})();
