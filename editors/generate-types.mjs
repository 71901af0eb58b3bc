// Writes both plugins' protocol types from protocol.json. With --check, it fails if they are out of date.

import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { URL } from "node:url";

const HEADER = "Generated from editors/protocol.json by `node editors/generate-types.mjs`. Do not edit.";
/** Other front ends leave these out, so the schema has them optional. Plugins always get them. */
const ALWAYS_SENT = ["FileView.uri", "FileDiff.uri", "SaveApproval.uris"];

const locate = (path) => new URL(path, import.meta.url);
const { $defs, requests } = JSON.parse(readFileSync(locate("protocol.json"), "utf8"));

/** A plugin never meets an event outside its envelope. */
const nameOf = (key) => (key === "Envelope" ? "Event" : key);
const keyOf = ($ref) => $ref.replace("#/$defs/", "");
const capitalized = (word) => word[0].toUpperCase() + word.slice(1);

/** Each has a name, and is either an object with `fields` or an alias of `type`. */
function declarations(name, schema) {
  const { description } = schema;
  const isObject = (schema.oneOf ?? [schema]).every((variant) => (variant.type ?? schema.type) === "object");
  if (!isObject) return [{ name, description, type: schema }];
  if (!schema.oneOf) return [{ name, description, fields: fieldsOf(name, [schema]) }];
  // Each variant of a tagged union gets a name, such as EditsApproval, and the fields that all share.
  const variants = schema.oneOf.map((variant) => {
    const tag = Object.values(variant.properties).find((property) => property.const).const;
    const variantName = capitalized(tag) + name;
    const parts = variant.$ref ? [variant, $defs[keyOf(variant.$ref)], schema] : [variant, schema];
    return { name: variantName, description: variant.description, fields: fieldsOf(variantName, parts) };
  });
  return [{ name, description, type: { oneOf: variants.map(({ name }) => ({ $ref: name })) } }, ...variants];
}

function fieldsOf(owner, parts) {
  return parts.flatMap(({ properties = {}, required = [] }) =>
    Object.entries(properties).map(([name, type]) => ({
      name,
      description: type.description,
      type,
      mark: required.includes(name) || ALWAYS_SENT.includes(`${owner}.${name}`) ? "" : "?",
      // An optional field with no value is left out, by the server and by the plugins.
      mayBeNull: required.includes(name),
    })),
  );
}

/** The members of the union that a schema allows, in one language's words. */
function members(schema, words) {
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices) return choices.flatMap((choice) => members(choice, words));
  if (schema.$ref) return [words.prefix + nameOf(keyOf(schema.$ref))];
  if (schema.const ?? schema.enum) return (schema.enum ?? [schema.const]).map((text) => JSON.stringify(text));
  return [schema.type ?? "anything"].flat().map((type) => {
    if (type === "array") {
      const items = members(schema.items, words);
      return items.length > 1 ? `(${items.join(words.or)})[]` : `${items[0]}[]`;
    }
    if (!words.types[type]) throw new Error(`There is no type for ${JSON.stringify(schema)}.`);
    return words.types[type];
  });
}

function spell({ type, mayBeNull = true }, words) {
  return members(type, words)
    .filter((member) => mayBeNull || member !== words.types.null)
    .join(words.or);
}

const oneLine = (text) => text.replaceAll("\n", " ");

function typescript(all) {
  const types = { string: "string", boolean: "boolean", integer: "number", number: "number" };
  const words = { prefix: "", or: " | ", types: { ...types, null: "null", anything: "unknown" } };
  const doc = ({ description }, indent) => (description ? `${indent}/** ${oneLine(description)} */\n` : "");
  const field = (it) => `${doc(it, "  ")}  ${it.name}${it.mark}: ${spell(it, words)};\n`;
  const declare = (it) =>
    it.fields
      ? `${doc(it, "")}export interface ${it.name} {\n${it.fields.map(field).join("")}}\n`
      : `${doc(it, "")}export type ${it.name} = ${spell(it, words)};\n`;
  const request = ([method, { params, result }]) =>
    `  "${method}": [${spell({ type: params }, words)}, ${spell({ type: result }, words)}];\n`;
  const table = `export interface Requests {\n${Object.entries(requests).map(request).join("")}}\n`;
  return [`// ${HEADER}\n`, `/** Each request's parameters and result. */\n${table}`, ...all.map(declare)];
}

function lua(all) {
  const types = { string: "string", boolean: "boolean", integer: "integer", number: "number" };
  const words = { prefix: "og.", or: "|", types: { ...types, null: "vim.NIL", anything: "any" } };
  const doc = ({ description }) => (description ? `--- ${oneLine(description)}\n` : "");
  const field = (it) => `${doc(it)}---@field ${it.name}${it.mark} ${spell(it, words)}\n`;
  const declare = (it) =>
    it.fields
      ? `${doc(it)}---@class og.${it.name}\n${it.fields.map(field).join("")}`
      : `${doc(it)}---@alias og.${it.name} ${spell(it, words)}\n`;
  const methods = { name: "Method", type: { enum: Object.keys(requests) } };
  return [`-- ${HEADER}\n---@meta\n`, ...[methods, ...all].map(declare)];
}

const all = Object.entries($defs).flatMap(([key, schema]) => declarations(nameOf(key), schema));
const outputs = { "vscode/src/protocol.ts": typescript(all), "nvim/lua/og/protocol.lua": lua(all) };
for (const [path, paragraphs] of Object.entries(outputs)) {
  const text = paragraphs.join("\n");
  if (!process.argv.includes("--check")) {
    writeFileSync(locate(path), text);
  } else if (readFileSync(locate(path), "utf8") !== text) {
    process.stderr.write(`editors/${path} is out of date. Run: node editors/generate-types.mjs\n`);
    process.exitCode = 1;
  }
}
