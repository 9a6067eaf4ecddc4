-- Waking workers for a partition's work. On one server, a script fills Celery's lists itself. On a
-- cluster they are in another slot, so it returns its standing, for its caller to tell the hub.
--@include queues
--@include totals
local fewest_wake_ups, claims_aside = 1, 0

-- The second result is for format 1.
local function claims_to_come(lane)
  local chunks = call('ZCARD', LINE .. lane)
  return math.ceil(chunks / (lane == 'small' and CLAIM_SIZE or 1)), format1.messages_wanted(lane)
end

-- Gives the claims to come, as far as this script can tell.
local function match_wake_ups(lane, fewest)
  fewest_wake_ups = math.max(fewest_wake_ups, fewest)
  if ON_CLUSTER then return 0 end
  local claims, older = claims_to_come(lane)
  fill_queue(lane, claims, older, fewest)
  return claims + older
end

-- Chunks that wait aside have no wake-ups of their own.
local function wake_for_aside(chunk, workers)
  claims_aside = workers
  local missing = not ON_CLUSTER and workers - call('LLEN', QUEUE .. 'bulk') or 0
  if missing > 0 then send_wake_ups('bulk', chunk, missing) end
end

-- What every script that changes the lines returns. partitions.py names the parts.
local function with_standing(result)
  if not ON_CLUSTER then return {result, {}} end
  local small, older_small = claims_to_come('small')
  local bulk, older_bulk = claims_to_come('bulk')
  local bytes = call('HMGET', TOTALS,
    backlog_field(FORMAT, 'bytes', 'small'), backlog_field(FORMAT, 'bytes', 'bulk'))
  return {result, {
    now_us, small + older_small, math.max(bulk + older_bulk, claims_aside),
    tonumber(bytes[1]) or 0, tonumber(bytes[2]) or 0, fewest_wake_ups,
  }}
end
