// One board over HTTP, with its verdict in the answer. Needs Node.js 18 or later.
const gateway = process.env.SUDOKUQ_GATEWAY ?? "http://127.0.0.1:8000";

const response = await fetch(`${gateway}/v1/jobs?wait=30`, {
  method: "POST",
  headers: {
    "Content-Type": "application/json",
    Authorization: `Bearer ${process.env.SUDOKUQ_API_TOKEN ?? ""}`,
  },
  body: JSON.stringify({ boards: ["44".padEnd(81, ".")] }),
});
const answer = await response.json();
if (!response.ok) throw new Error(`${answer.code}: ${answer.detail}`);
console.log(JSON.stringify(answer.verdicts ?? `not done yet; poll ${response.headers.get("Location")}`));
