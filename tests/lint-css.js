// usage: node lint-css.js FILE. Checks the syntax, and each declaration against the grammar of its property.
const css = require("css-tree");
const fs = require("fs");

const faults = [];
const tree = css.parse(fs.readFileSync(process.argv[2], "utf8"), { onParseError: (error) => faults.push(error.message) });

css.walk(tree, (node) => {
  if (node.type !== "Declaration" || node.property.startsWith("--")) return;
  // What a variable holds is not known here.
  const usesVariable = css.generate(node.value).includes("var(");
  const error = usesVariable ? css.lexer.checkPropertyName(node.property) : css.lexer.matchDeclaration(node).error;
  if (error) faults.push(`${node.property}: ${error.message}`);
});
faults.forEach((fault) => console.error(fault));
process.exitCode = faults.length ? 1 : 0;
