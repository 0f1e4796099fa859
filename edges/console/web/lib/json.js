// JSON.parse rounds big numbers and reorders keys, so tool data is kept, and laid out, as source text.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s"{}[\]:,]+/g;
const INVISIBLE = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;
const SOURCE_FIELDS = new Set(['"input"', '"editedInput"', '"result"', '"rows"', '"detail"', '"metadata"']);
const MAX_INDENT = 16;

/** @param {string} token */
const nesting = (token) => (token === '{' || token === '[' ? 1 : token === '}' || token === ']' ? -1 : 0);

/** Parses JSON, but leaves the values of chosen fields as source. @param {string} text @param {(quotedKey: string) => boolean} keep */
function parseKeeping(text, keep) {
  const tokens = text.match(TOKEN) ?? [];
  let rewritten = '';
  for (let i = 0; i < tokens.length; i++) {
    rewritten += tokens[i];
    if (tokens[i] !== ':' || !keep(tokens[i - 1])) continue;
    const start = ++i;
    for (let depth = nesting(tokens[i]); depth > 0 && i < tokens.length; depth += nesting(tokens[i])) i++;
    rewritten += JSON.stringify(tokens.slice(start, i + 1).join(''));
  }
  return JSON.parse(rewritten);
}

/** Parses what the server sent. @param {string} text */
export const parseReply = (text) => parseKeeping(text, (key) => SOURCE_FIELDS.has(key));

/** @param {JsonSource} list @returns {Record<string, JsonSource>[]} */
export const parseRecords = (list) => parseKeeping(list, () => true);

/** Splits a text into what can be seen and, at the odd places, escapes for what cannot. @param {string} text */
export function reveal(text) {
  const pieces = [];
  let from = 0;
  for (const { 0: hidden, index } of text.matchAll(INVISIBLE)) {
    pieces.push(text.slice(from, index), hidden.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`));
    from = index + hidden.length;
  }
  return [...pieces, text.slice(from)];
}

/** Indents JSON. @param {JsonSource} source @returns {{text: string, kind?: 'key' | 'string' | 'literal'}[]} */
export function layOut(source) {
  const tokens = source.match(TOKEN) ?? [];
  let depth = 0;
  let inline = false; // in an empty object, or a list of nothing but literals
  const newLine = () => (inline ? '' : `\n${'  '.repeat(Math.min(depth, MAX_INDENT))}`);
  return tokens.map((token, i) => {
    depth += nesting(token);
    if (nesting(token) > 0) {
      let end = i + 1;
      while (/^[^"{}[\]]/.test(tokens[end] ?? '')) end++;
      inline = nesting(tokens[end]) < 0;
      return { text: token + newLine() };
    }
    if (nesting(token) < 0) {
      const text = newLine() + token;
      inline = false;
      return { text };
    }
    if (token === ',' || token === ':') return { text: token + ((token === ',' && newLine()) || ' ') };
    if (token[0] !== '"') return { text: token, kind: 'literal' };
    return { text: JSON.stringify(JSON.parse(token)), kind: tokens[i + 1] === ':' ? 'key' : 'string' };
  });
}

/** Indented JSON with the same meaning, and nothing invisible in it. @param {JsonSource} source */
export const editable = (source) => layOut(source).map(({ text, kind }) => (kind ? reveal(text).join('') : text)).join('');
