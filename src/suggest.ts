import { closest, distance } from "fastest-levenshtein";

/** A sentence that names the likely word, or nothing if none is near. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const word = typed.toLowerCase().slice(0, 100);
  const sorted = (text: string) => [...text].sort().join("");
  const near = closest(word, ["", ...known]);
  const likely =
    known.find((each) => sorted(each) === sorted(word)) ??
    (distance(word, near) <= Math.max(1, Math.floor(near.length / 3))
      ? near
      : known.find((each) => word.length > 2 && each.startsWith(word)));
  return likely ? ` Did you mean "${likely}"?` : "";
}
