import { configSchema } from "../config/schema.ts";
import { BUILT_IN } from "../roles/catalogue.ts";
import { sayJson } from "./output.ts";

export const schemaForEditors = () => configSchema([...BUILT_IN.keys(), "verifier"]);
export const printSchema = () => sayJson(schemaForEditors());
