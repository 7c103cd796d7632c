import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type Database from "libsql";
import type { Place } from "../config/place.ts";
import type { ProviderName } from "../config/providers.ts";
import { requireFormat } from "../errors.ts";

/** `input` leaves out what was read from the cache or written to it. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

/** Who is making a model call, and for what. One claim is one run. */
export interface Caller {
  claim: string;
  project: string;
  task: number;
  agent: string;
  role: string;
}

export interface Settled extends Usage {
  model: string;
  status: number;
  usd: number;
  estimated: boolean;
}

export interface RunUsage extends Usage {
  agent: string;
  model: string;
  calls: number;
  usd: number;
}

const FORMAT = 1;
const SCHEMA = `
  CREATE TABLE calls (
    at INTEGER NOT NULL, claim TEXT NOT NULL, project TEXT NOT NULL, task INTEGER NOT NULL,
    agent TEXT NOT NULL, role TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL,
    status INTEGER, input INTEGER DEFAULT 0, cache_read INTEGER DEFAULT 0, cache_write INTEGER DEFAULT 0,
    output INTEGER DEFAULT 0, usd REAL DEFAULT 0, estimated INTEGER DEFAULT 0
  );
  CREATE INDEX calls_by_claim ON calls (claim);
  CREATE INDEX calls_by_task ON calls (task);
  CREATE INDEX calls_by_time ON calls (at);
  PRAGMA user_version = ${FORMAT};`;

/** Calls that a model answered, or may still be answering. */
const ANSWERED = "(status IS NULL OR status < 300)";

/** Loaded on first use: most commands never need SQLite. */
export function openDatabase(path: string): Database.Database {
  const Sqlite: typeof Database = createRequire(import.meta.url)("libsql");
  return new Sqlite(path);
}

/** Every model call that went through the gateway. The file appears with the first call. */
export class Ledger {
  private readonly path: string;
  private database: Database.Database | undefined;

  constructor(place: Place) {
    this.path = join(place.state, "fleet.db");
  }

  /** Written before the call is forwarded, so that a crash cannot hide which model was at work. */
  begin({ claim, project, task, agent, role }: Caller, provider: ProviderName, model: string): number {
    const sql =
      "INSERT INTO calls (at, claim, project, task, agent, role, provider, model) VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    return Number(
      this.open().prepare(sql).run(Date.now(), claim, project, task, agent, role, provider, model).lastInsertRowid,
    );
  }

  settle(call: number, { model, status, input, cacheRead, cacheWrite, output, usd, estimated }: Settled): void {
    const sql = `UPDATE calls SET model = ?, status = ?, input = ?, cache_read = ?, cache_write = ?, output = ?,
      usd = ?, estimated = ? WHERE rowid = ?`;
    this.open().prepare(sql).run(model, status, input, cacheRead, cacheWrite, output, usd, Number(estimated), call);
  }

  modelsOf(claim: string): { provider: ProviderName; model: string }[] {
    return this.rows(`SELECT DISTINCT provider, model FROM calls WHERE claim = ? AND ${ANSWERED}`, claim);
  }

  runsOf(task: number): RunUsage[] {
    const sums = `COUNT(*) AS calls, SUM(input) AS input, SUM(cache_read) AS cacheRead, SUM(cache_write) AS cacheWrite,
      SUM(output) AS output, SUM(usd) AS usd`;
    return this.rows(
      `SELECT agent, model, ${sums} FROM calls WHERE task = ? AND ${ANSWERED} GROUP BY claim, model ORDER BY MIN(rowid)`,
      task,
    );
  }

  spent(where: "project =" | "task =" | "at >=", value: string | number): number {
    return this.rows<{ usd: number }>(`SELECT TOTAL(usd) AS usd FROM calls WHERE ${where} ?`, value)[0]?.usd ?? 0;
  }

  spentByAgent(since: number): Map<string, number> {
    const sql = "SELECT agent, TOTAL(usd) AS usd FROM calls WHERE at >= ? GROUP BY agent";
    return new Map(this.rows<{ agent: string; usd: number }>(sql, since).map(({ agent, usd }) => [agent, usd]));
  }

  spentToday(): number {
    return this.spent("at >=", new Date().setHours(0, 0, 0, 0));
  }

  private rows<Row>(sql: string, value: string | number): Row[] {
    return this.database || existsSync(this.path) ? (this.open().prepare(sql).all(value) as Row[]) : [];
  }

  private open(): Database.Database {
    if (this.database) return this.database;
    const database = openDatabase(this.path);
    database.exec("PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;");
    const format = () => (database.prepare("PRAGMA user_version").get() as { user_version: number }).user_version;
    if (format() === 0) database.transaction(() => format() === 0 && database.exec(SCHEMA)).immediate();
    requireFormat(this.path, format(), FORMAT);
    this.database = database;
    return database;
  }
}
