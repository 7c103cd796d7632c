import { closest, distance } from "fastest-levenshtein";

/** A sentence that names the likely word, or nothing if none is near. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const word = typed.toLowerCase().slice(0, 100);
  const near = known.length > 0 ? closest(word, known) : "";
  const sorted = (text: string) => [...text].sort().join("");
  const likely =
    near && (distance(word, near) <= Math.max(1, Math.floor(near.length / 3)) || sorted(word) === sorted(near))
      ? near
      : known.find((each) => word.length > 2 && each.startsWith(word));
  return likely ? ` Did you mean "${likely}"?` : "";
}
