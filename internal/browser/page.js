// Reads a page as text, and finds its controls again. The state lasts as long as the document.
globalThis.holdfast ??= (() => {
  const maxCharacters = 1_000_000, maxControls = 5000, maxNodes = 200_000, maxDepth = 400;
  const controls = `a[href], button, input, textarea, select, summary, [contenteditable=""], [contenteditable=true], [onclick],
    [role=button], [role=link], [role=tab], [role=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch]`;
  const pressed = ["button", "submit", "reset", "image"], ticked = ["checkbox", "radio"];
  const refs = new WeakMap();
  let elements = new Map();

  const short = (text, limit = 120) => String(text ?? "").slice(0, 10 * limit).replace(/\s+/g, " ").trim().slice(0, limit).toWellFormed();
  const is = (element, ...names) => names.includes(element.localName);
  const takesText = element =>
    element.isContentEditable || is(element, "textarea") || (is(element, "input") && ![...pressed, ...ticked, "file"].includes(element.type));
  // A form's fields hide its properties of the same name.
  const childrenOf = element => Reflect.get(Node.prototype, "childNodes", Reflect.get(Element.prototype, "shadowRoot", element) ?? element);
  const optionOf = (select, text) => [...select.options].find(option => short(option.label).toLowerCase() === short(text).toLowerCase());

  function nameOf(element) {
    const caption = is(element, "input") ? pressed.includes(element.type) && element.value : !takesText(element) && !is(element, "select") && element.innerText;
    const label = element.labels?.[0]?.innerText, [aria, placeholder, title, name] = ["aria-label", "placeholder", "title", "name"].map(key => element.getAttribute(key));
    return [caption || "", aria, label, placeholder, title, element.querySelector("img")?.alt, name].map(text => short(text)).find(Boolean) ?? "";
  }

  // An approval shows this, so it holds what a control does and not its passing state.
  function describe(element) {
    const kind = element.getAttribute("role") || (is(element, "a") ? "link" : is(element, "input") ? element.type : element.localName);
    const form = element.form && element.getAttribute("formaction") || (element.form && Element.prototype.getAttribute.call(element.form, "action"));
    const to = is(element, "a") ? element.href : form && URL.parse(form, element.baseURI)?.href;
    return `${short(kind, 20)} ${JSON.stringify(nameOf(element))}` + (to ? ` -> ${short(to, 200)}` : "");
  }

  function stateOf(element) {
    if (element.disabled) return " (disabled)";
    if (ticked.includes(element.type)) return element.checked ? " (checked)" : "";
    if (is(element, "select")) {
      const labels = [...element.options].slice(0, 50).map(option => short(option.label, 60));
      return ` = ${JSON.stringify(short(element.selectedOptions[0]?.label))} of ${JSON.stringify(labels)}`;
    }
    if (!takesText(element) || !element.value) return "";
    return element.type === "password" ? " (filled in)" : ` = ${JSON.stringify(short(element.value, 500))}`;
  }

  function read(nextRef) {
    const described = {}, pieces = [];
    let size = 0, nodes = 0;
    const put = text => { pieces.push(text); size += text.length; };
    const full = () => size > maxCharacters || nodes > maxNodes;
    elements = new Map();

    function walk(node, depth, style) {
      nodes++;
      if (node.nodeType === Node.TEXT_NODE && style?.visibility === "visible") {
        const text = node.data.slice(0, maxCharacters);
        put(style.whiteSpace.startsWith("pre") ? text : text.replace(/\s+/g, " "));
      }
      if (node.nodeType !== Node.ELEMENT_NODE || depth > maxDepth || is(node, "noscript")) return;
      style = getComputedStyle(node);
      if (style.display !== "contents" && !node.checkVisibility()) return;
      const gap = is(node, "td", "th") ? " | " : is(node, "br") || !/^(inline|contents)/.test(style.display) ? "\n" : "";
      put(gap + (/^h[1-6]$/.test(node.localName) ? "#".repeat(node.localName[1]) + " " : ""));
      let inside = true;
      if (Element.prototype.matches.call(node, controls) && style.visibility === "visible" && elements.size < maxControls) {
        if (!refs.has(node)) refs.set(node, nextRef++);
        const ref = refs.get(node);
        elements.set(ref, node);
        described[ref] = describe(node);
        put(` [${ref}: ${described[ref]}${stateOf(node)}] `);
        inside = !is(node, "input", "select", "textarea") && (node.isContentEditable || node.textContent.trim().length > 120 || node.querySelector(controls));
      } else if (is(node, "img") && node.alt) {
        put(` [image: ${short(node.alt)}] `);
      } else if (is(node, "iframe", "frame")) {
        inside = false;
        if (node.contentDocument?.body) walk(node.contentDocument.body, depth + 1);
        else put(`\n[A frame from elsewhere: ${short(node.src, 200)}]\n`);
      }
      const assigned = is(node, "slot") ? node.assignedNodes() : [];
      for (const child of !inside ? [] : assigned.length ? assigned : childrenOf(node)) {
        if (full()) return;
        walk(child, depth + 1, style);
      }
      if (gap === "\n") put(gap);
    }

    walk(document.body ?? document.documentElement, 0);
    const lines = pieces.join("").split("\n").map(line => line.trimEnd()).filter(Boolean);
    if (full()) lines.push("[The rest of the page is too long to read.]");
    return { url: location.href.slice(0, 4096), title: short(document.title, 200), text: lines.join("\n").toWellFormed(), controls: described, nextRef };
  }

  function aim(ref, url, described, text) {
    const element = elements.get(ref);
    if (!element?.isConnected || location.href.slice(0, 4096) !== url || describe(element) !== described) {
      return { refusal: "the page has changed since it was read. Read it again" };
    }
    if (element.disabled || element.readOnly && text !== null) return { refusal: "the control is disabled" };
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    // There is one tab, so what would open another opens here.
    for (const opener of [element, element.form]) if (opener?.target === "_blank") opener.target = "_self";
    return text === null ? pointAt(element) : focus(element, text);
  }

  function pointAt(element) {
    if (is(element, "a") && !/^(https?|javascript):/.test(element.href)) return { refusal: "the link is neither http nor https" };
    const box = [...element.getClientRects()].find(rect => rect.width && rect.height) ?? element.getBoundingClientRect();
    let x = box.left + box.width / 2, y = box.top + box.height / 2;
    for (let target = element; target; ) {
      const hit = target.getRootNode().elementFromPoint(x, y);
      if (!target.contains(hit) && hit?.closest("label")?.control !== target) return { refusal: "something else covers the control. Take a screenshot to see what" };
      target = target.ownerDocument.defaultView.frameElement;
      if (target) {
        const frame = target.getBoundingClientRect();
        x += frame.left + target.clientLeft;
        y += frame.top + target.clientTop;
      }
    }
    return { x, y };
  }

  function focus(element, text) {
    if (is(element, "select") ? !optionOf(element, text) : !takesText(element)) {
      return { refusal: is(element, "select") ? "the list has no such option" : "the control takes no text" };
    }
    element.focus();
    if (element.getRootNode().activeElement !== element) return { refusal: "the control does not take the focus" };
    if (element.isContentEditable) element.ownerDocument.getSelection().selectAllChildren(element);
    else element.select?.();
    return {};
  }

  // choose sets a control that is picked from, not typed into, and says whether it was one.
  function choose(ref, text) {
    const element = elements.get(ref);
    if (is(element, "select")) optionOf(element, text).selected = true;
    else if (["date", "time", "datetime-local", "month", "week", "range", "color"].includes(element.type)) element.value = text;
    else return false;
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
    return true;
  }

  function scroll(screens) {
    scrollTo({ top: screens * innerHeight, behavior: "instant" });
    return true;
  }

  return { read, aim, choose, scroll };
})()
