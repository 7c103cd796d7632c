import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../src/config/config.ts";
import { configSchema } from "../../src/config/schema.ts";
import { configTemplate } from "../../src/config/templates.ts";
import { CHECKOUT } from "../kit/repository.ts";

const schema = JSON.parse(JSON.stringify(configSchema(["developer"])));
const validate = new Ajv({ allowUnionTypes: true }).compile(schema);
const examples = ["configuration", "team"].map(
  (page) => /```yaml\n(.*?)```/s.exec(readFileSync(`${CHECKOUT}/docs/${page}.md`, "utf8"))[1],
);

test.for([
  ...examples,
  configTemplate({ image: "node", setup: "npm ci", checks: ["npm test"] }),
  "image: node\nchecks: true\nsetup: [a, b]\nenv: { N: 1 }\nroles:\n  developer:\n  mine: { takes: qa }",
  "checks: [a, { run: b, paths: src }]",
])("an editor takes a config that fleet takes (%#)", (source) => {
  parseConfig(source);
  expect([validate(parse(source)), validate.errors]).toEqual([true, null]);
});

test.for([
  "chekcs: a",
  "budget: { day: lots }",
  "roles: { developer: { count: 65 } }",
  "roles: { mine: { tier: best } }",
  "services: { db: { image: a } }",
])("an editor marks %j, as fleet does", (source) => {
  expect(() => parseConfig(source)).toThrow();
  expect(validate(parse(source))).toBe(false);
});

test("each top key has a description, and a value its default", () => {
  expect(Object.keys(schema.properties).filter((key) => !schema.properties[key].description)).toEqual([]);
  expect(schema.properties.budget.properties.day.default).toBe(50);
});

test.for([
  ["chekcs: a", 'Did you mean "checks"?'],
  ["roles: { developer: { agent: cluade } }", 'Did you mean "claude"?'],
  ["zzz: a", 'unknown key "zzz". The keys'],
])("a slip in %j gets a suggestion if one is near", ([source, advice]) => {
  expect(() => parseConfig(source)).toThrow(advice);
});
