// A linter that never falls quiet, like a server that checks a large project.
// It finds fault with each INI file that holds the word "wrong".

/* global exports, require, setInterval */
const vscode = require("vscode");

exports.activate = () => {
  const collection = vscode.languages.createDiagnosticCollection("linter");
  const error = new vscode.Diagnostic(new vscode.Range(0, 0, 0, 1), "This value is wrong");
  setInterval(() => {
    for (const { document } of vscode.window.visibleTextEditors) {
      if (document.languageId !== "ini") continue;
      collection.set(document.uri, document.getText().includes("wrong") ? [error] : []);
    }
  }, 100);
};
