// What a reader could not make out on this page, as a list of sentences. `variant` finds labels.
({ variant }) => {
  const faults = new Set();
  // A page has thousands of texts, which share a few ancestors and colours.
  const cached = (find, known = new Map()) => (key) => (known.has(key) ? known : known.set(key, find(key))).get(key);
  const ancestors = cached((element) => (element ? [element, ...ancestors(element.parentElement)] : []));
  const styleOf = cached((element) => {
    const { backgroundColor, clipPath, opacity, overflowX } = getComputedStyle(element);
    return { backgroundColor, clipPath, opacity, overflowX };
  });
  const boxOf = cached((element) => element.getBoundingClientRect());
  const words = (node) => node.textContent.trim().replace(/\s+/g, " ");
  const isForScreenReaders = (element) => ancestors(element).some((each) => styleOf(each).clipPath !== "none");
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true }) && !isForScreenReaders(element);

  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (...layers) => {
    for (const [colour, opacity] of layers) {
      Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => {
      const share = value / 255;
      return share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4;
    });
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const contrastOf = cached((layers) => {
    const [behind, front] = JSON.parse(layers);
    const both = [paint(...behind), paint(front)];
    return Math.max(...both) / Math.min(...both);
  });

  function checkContrast(element, text, pseudo) {
    const style = getComputedStyle(element, pseudo);
    const colour = element instanceof SVGElement ? style.fill : style.color;
    if (colour === "rgba(0, 0, 0, 0)" || element.closest(":disabled")) return;
    const styles = ancestors(element).map(styleOf).reverse();
    const behind = [["#fff", 1], ...styles.map((each) => [each.backgroundColor, 1])];
    if (element.matches("svg .sign")) behind.push([getComputedStyle(element.previousElementSibling).fill, 1]);
    const opacity = [...styles, ...(pseudo ? [style] : [])].reduce((all, each) => all * each.opacity, 1);
    const ratio = contrastOf(JSON.stringify([behind, [colour, opacity]]));
    if (ratio < 4.5) faults.add(`contrast ${ratio.toFixed(2)}: ${text}`);
  }

  function checkWhole(node, element, text) {
    const range = new Range();
    range.selectNodeContents(node);
    const { left, right } = range.getBoundingClientRect();
    const frames = ancestors(element).filter((each) => styleOf(each).overflowX !== "visible");
    for (const frame of [document.documentElement, ...frames]) {
      const box = boxOf(frame);
      if (left < box.left - 1 || right > box.right + 1) faults.add(`cut or out of view: ${text}`);
    }
    if (variant.test(text) && /\S…/.test(text)) faults.add(`shortened: ${text}`);
  }

  for (const each of document.querySelectorAll("details")) each.open = true;
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, element = node.parentElement, text = words(node);
    if (!text || element.closest("title, option, textarea") || !isShown(element)) continue;
    checkContrast(element, text);
    checkWhole(node, element, text);
  }
  for (const each of [...document.querySelectorAll("input, select, textarea")].filter(isShown)) {
    checkContrast(each, `the field ${each.name}`);
    if (each.placeholder) checkContrast(each, each.placeholder, "::placeholder");
    const overflows = each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1;
    if (each.matches("select") && overflows) faults.add(`cut: the choice in ${each.name}`);
  }
  for (const cell of document.querySelectorAll("td")) {
    const isFigure = cell.matches(".number, .figures td") || cell.querySelector(".pill");
    if (isFigure && words(cell) && cell.closest("table").checkVisibility() && !cell.checkVisibility()) faults.add(`hidden: ${words(cell)}`);
    if (cell.dataset.label && isShown(cell)) checkContrast(cell, cell.dataset.label, "::before");
  }

  const groups = { ".rows": ".name", ".legend": ".key", select: "option", thead: "th", tbody: "th", svg: ".label" };
  for (const [group, member] of Object.entries(groups)) {
    for (const each of document.querySelectorAll(group)) {
      const labels = [...each.querySelectorAll(member)].map(words).filter((text) => variant.test(text));
      labels.forEach((text, index) => labels.indexOf(text) < index && faults.add(`alike: ${text}`));
    }
  }
  return [...faults];
}
