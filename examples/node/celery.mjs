// One board through celery-node. Run `npm install` in this folder first.
import celery from "celery-node";

const url = process.env.SUDOKUQ_REDIS_URL ?? "redis://localhost:6379/0";
const client = celery.createClient(url, url, process.env.SUDOKUQ_NAMESPACE ?? "sudokuq");

const result = client.createTask("sudokuq.validate").applyAsync(["44".padEnd(81, ".")]);
console.log(JSON.stringify(await result.get(30_000)));
await client.disconnect();
