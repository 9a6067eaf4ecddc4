-- Ending a job, which starts its time to live.
--@include totals
local DURATION_BUCKETS = {$duration_buckets}
local FAILED_JOBS_LISTED = 20

local function tally_duration(milliseconds)
  tally('took_ms', milliseconds)
  for _, bound in ipairs(DURATION_BUCKETS) do
    if milliseconds <= bound then return tally('took:' .. bound, 1) end
  end
end

local function remember_failure(id, chunks, ttl)
  for number = 0, chunks - 1 do
    call('PEXPIREAT', CELLS .. id .. ':' .. number, digits(now + ttl))
  end
  call('ZADD', FAILED, digits(now), id)
  call('ZREMRANGEBYRANK', FAILED, 0, -FAILED_JOBS_LISTED - 1)
  if call('PTTL', FAILED) < ttl then call('PEXPIREAT', FAILED, digits(now + ttl)) end
end

-- Without a `state`, the job is done, or failed if it gave up on some boards.
local function end_job(id, state)
  local job = call('HMGET', JOB .. id, 'created', 'ttl', 'key', 'given_up', 'chunks')
  local ttl = tonumber(job[2])
  state = state or (job[4] and 'failed' or 'done')
  call('HSET', JOB .. id, 'state', state, 'finished', digits(now))
  call('PEXPIREAT', JOB .. id, digits(now + ttl))
  if job[3] then call('PEXPIREAT', IDEMPOTENCY .. job[3], digits(now + ttl)) end
  tally(state, 1)
  if state == 'done' then tally_duration(math.max(0, now - tonumber(job[1]))) end
  if state == 'failed' then remember_failure(id, tonumber(job[5]), ttl) end
  return state
end
