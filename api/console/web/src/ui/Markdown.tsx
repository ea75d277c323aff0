import { Lexer, type MarkedToken, type Token } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./Code";
import { Icon } from "./Icon";

// The parser is slow on some long texts, and recurses on nested ones.
const maxParsedLength = 200_000;

const entities: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0", mdash: "—", ndash: "–", hellip: "…", copy: "©" };

function unescape(text: string): string {
  return text.replace(/&(?:#(\d{1,6})|#x([\da-f]{1,5})|([a-z]+));/g, (whole, decimal?: string, hex?: string, name?: string) =>
    name ? (Object.hasOwn(entities, name) && entities[name]) || whole : String.fromCodePoint(Number(decimal ?? `0x${hex}`)),
  );
}

/** Gives the address if it is a web or mail one. A relative one could reach the gateway's own routes. */
function outside(address: string): URL | undefined {
  return /^(https?:\/\/|mailto:)/i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

function link(address: string, content: ComponentChildren, className?: string): ComponentChildren {
  const url = outside(unescape(address));
  return url ? <a href={url.href} title={url.href} class={className} target="_blank" rel="noopener noreferrer">{content}</a> : content;
}

function all(tokens: Token[] = []): ComponentChildren {
  return tokens.map((token) => one(token as MarkedToken));
}

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space": case "def": return null;
    case "paragraph": return <p>{all(token.tokens)}</p>;
    case "heading": return h(`h${Math.min(token.depth + 1, 6)}`, null, all(token.tokens));
    case "blockquote": case "strong": case "em": case "del": return h(token.type, null, all(token.tokens));
    case "hr": case "br": return h(token.type, null);
    case "code": return <Code value={token.text} />;
    case "codespan": return <code>{token.text}</code>;
    case "escape": return token.text;
    case "checkbox": return token.checked ? "☑ " : "☐ ";
    case "text": return token.tokens ? all(token.tokens) : unescape(token.text);
    case "link": return link(token.href, all(token.tokens));
    // Fetching an image would hand its address, and whatever was written into that, to a stranger.
    case "image": return link(token.href, <><Icon name="external" />{token.text || "Image"} <small>{outside(token.href)?.host}</small></>, "remote-image");
    case "list": {
      const items = token.items.map((item, i) => <li key={i}>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start === "" ? 1 : token.start}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table": {
      const cells = (tag: string, row: typeof token.header) => <tr>{row.map((cell) => h(tag, { style: { textAlign: cell.align } }, all(cell.tokens)))}</tr>;
      return <div class="grid" tabIndex={0}><table><thead>{cells("th", token.header)}</thead><tbody>{token.rows.map((row) => cells("td", row))}</tbody></table></div>;
    }
    case "html": return token.block ? <p class="plain">{token.raw}</p> : token.raw;
    default: return token.raw;
  }
}

function parse(text: string): ComponentChildren {
  try {
    if (text.length <= maxParsedLength) return all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // What cannot be parsed is still worth reading.
  }
  return <p class="plain">{text}</p>;
}

/** Draws Markdown as elements. HTML in it stays text, and nothing is fetched. */
export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{parse(text)}</div>, [text]);
}
