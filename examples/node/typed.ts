// A typed client, generated from the gateway's description. Run it with `npm run typed`.
import createClient from "openapi-fetch";
import type { components, paths } from "./sudokuq.js";

type Verdict = components["schemas"]["Verdict"];

const api = createClient<paths>({
  baseUrl: process.env.SUDOKUQ_GATEWAY ?? "http://127.0.0.1:8000",
  headers: { Authorization: `Bearer ${process.env.SUDOKUQ_API_TOKEN ?? ""}` },
});

function answered<T>({ data, error }: { data?: T; error?: components["schemas"]["Problem"] }): T {
  if (data === undefined) throw new Error(`${error?.code}: ${error?.detail}`);
  return data;
}

function show(verdict: Verdict): void {
  console.log(verdict.id, verdict.status, verdict.metadata?.player);
  for (const { digit, unit, cells } of verdict.collisions) {
    const places = cells.map(([row, column]) => `r${row + 1}c${column + 1}`);
    console.log(`  ${digit} repeats in a ${unit}: ${places.join(" ")}`);
  }
  for (const violation of verdict.violations ?? []) console.log(`  ${violation.message}`);
}

interface Move {
  player: number;
}
const move: Move = { player: 7 };

// One board, with its verdict in the answer.
const checked = answered(
  await api.POST("/v1/jobs", {
    params: { query: { wait: 30 }, header: { "X-Request-ID": "move-1" } },
    body: { board: "44".padEnd(81, "."), id: "classic", metadata: move },
  }),
);
checked.verdicts?.forEach(show);

// A killer, and then a poll.
const { id } = answered(
  await api.POST("/v1/jobs", {
    params: { header: { "Idempotency-Key": crypto.randomUUID() } },
    body: {
      boards: [{ board: [[1, 2, 3, 4], [3, 4, 1, 2], [2, 1, 4, 3], [4, 3, 2, 1]], id: "killer" }],
      rules: { constraints: [{ type: "cage", cells: ["r1c1", [0, 1]], value: 4 }] },
      metadata: move,
    },
  }),
);
const polled = answered(await api.GET("/v1/jobs/{id}", { params: { path: { id }, query: { wait: 30 } } }));
polled.verdicts?.forEach(show);

// The verdicts of a large job come a page at a time.
async function invalid(cursor: string | null) {
  const params = { path: { id }, query: { only: ["invalid" as const], cursor } };
  return answered(await api.GET("/v1/jobs/{id}/verdicts", { params }));
}
const page = await invalid(null); // Go on with page.next, until that is null.
console.log(`${page.verdicts.length} invalid, with cages of ${page.rules.constraints?.[0]?.value}`);

const query = { metadata: JSON.stringify(move), since: "12h" };
const { jobs } = answered(await api.GET("/v1/jobs", { params: { query } }));
console.log("player 7:", jobs.map((job) => job?.state).join());
