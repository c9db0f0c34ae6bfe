// With VS Code's own engine: for each text on standard input, the innermost scope of each of its UTF-16 units.
"use strict";

const fs = require("fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

async function main(file) {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(file, "utf8"), file),
  });
  const grammar = await registry.loadGrammar("source.scn");
  const texts = JSON.parse(fs.readFileSync(0, "utf8"));
  console.log(JSON.stringify(texts.map((text) => scopesOf(grammar, text))));
}

function scopesOf(grammar, text) {
  const scopes = [];
  let state = textmate.INITIAL;
  for (const line of text.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    for (const token of tokens) {
      for (let index = token.startIndex; index < Math.min(token.endIndex, line.length); index++) {
        scopes.push(token.scopes.at(-1));
      }
    }
    scopes.push("");
    state = ruleStack;
  }
  return scopes;
}

main(process.argv[2]);
