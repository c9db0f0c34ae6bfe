// Starts `situate lsp` and shows its pictures. All that knows the language is in the server.
"use strict";

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const REDRAW_AFTER_MS = 200;

let client;
let panel;
let target; // the URI and the line of what is drawn
let redrawing;
let newest = 0; // the number of the latest request for a picture
let shown = { title: "", svg: "", note: "" };

async function start() {
  const command = vscode.workspace.getConfiguration("situate").get("path");
  client = new LanguageClient("situate", "situate", { command, args: ["lsp"] }, {
    // The settings, the ontology and the net go to the server too, which checks them as they are typed.
    documentSelector: [
      { language: "scn", scheme: "file" },
      { language: "scn", scheme: "untitled" },
      { pattern: "**/{situate.toml,*.ttl,*.owl,*.rdf,*.owx,*.ofn,*.omn,*.ecore,*.net}", scheme: "file" },
    ],
    middleware: { executeCommand },
  });
  await client.start(); // it tells the user if that fails
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

async function restart() {
  await stop();
  await start();
}

async function executeCommand(command, args, next) {
  if (command === "situate.preview") return showPreview(...args);
  if (command !== "situate.runTest") return next(command, args);
  if (!vscode.workspace.isTrusted) {
    return vscode.window.showWarningMessage("A test runs the project's controller. Trust this workspace first.");
  }
  await vscode.workspace.saveAll(false);
  const outcome = await next(command, args);
  if (outcome?.report) offerReport(vscode.Uri.parse(outcome.report));
  return outcome;
}

async function offerReport(report) {
  if (await vscode.window.showInformationMessage("The test's report is ready.", "Open")) vscode.env.openExternal(report);
}

// The arguments of the server's commands, or null outside a scenario file.
function cursor() {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.languageId === "scn" ? [editor.document.uri.toString(), editor.selection.active.line] : null;
}

function atCursor(command) {
  return () => cursor() && vscode.commands.executeCommand(command, ...cursor());
}

function showPreview(uri, line) {
  if (!panel) {
    const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    panel = vscode.window.createWebviewPanel("situate.preview", "Preview", beside, { localResourceRoots: [] });
    panel.onDidDispose(() => (panel = undefined));
  }
  panel.reveal(undefined, true);
  target = [uri, line];
  return draw();
}

async function draw() {
  const request = ++newest;
  const picture = await vscode.commands.executeCommand("situate.picture", ...target);
  if (!panel || !picture || request !== newest) return;
  shown = picture.svg ? picture : { ...shown, note: picture.note };
  panel.title = shown.title ? `Preview: ${shown.title}` : "Preview";
  panel.webview.html = page(shown, !picture.svg);
}

function redrawSoon() {
  clearTimeout(redrawing);
  if (panel && client?.isRunning()) redrawing = setTimeout(draw, REDRAW_AFTER_MS);
}

function followCursor() {
  target = cursor() ?? target;
  redrawSoon();
}

// The page has no script, and the picture is an image. So nothing in a project can act in it.
function page({ title, svg, note }, isOld) {
  const text = (words) => words.replace(/[&<>"]/g, (letter) => `&#${letter.charCodeAt(0)};`);
  const source = `data:image/svg+xml;base64,${Buffer.from(svg).toString("base64")}`;
  const image = `<img alt="${text(title)}" src="${source}" style="max-width:100%;opacity:${isOld ? 0.4 : 1}">`;
  return `<!doctype html><html lang="en"><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
    <body><p>${text(note)}</p>${svg ? image : ""}</body></html>`;
}

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.commands.registerCommand("situate.showPreview", atCursor("situate.preview")),
    vscode.commands.registerCommand("situate.runTestAtCursor", atCursor("situate.runTest")),
    vscode.commands.registerCommand("situate.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("situate.path") && restart()),
    vscode.workspace.onDidChangeTextDocument((change) => change.document.languageId === "scn" && redrawSoon()),
    vscode.window.onDidChangeTextEditorSelection(followCursor),
    vscode.languages.onDidChangeDiagnostics(redrawSoon),
  );
  return start();
};

exports.deactivate = stop;
