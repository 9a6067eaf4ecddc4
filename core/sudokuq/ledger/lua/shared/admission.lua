-- Whether there is room for a chunk: 'ok', 'wait', or 'redis_full' if waiting would not help.
--@include base

-- Either lane leaves the other an eighth of the backlog, and bulk stops earlier in memory.
local LANE_SHARE = 7 / 8
local MEMORY_SHARE = {small = 0.8, bulk = 0.7}
-- INFO costs more than a whole small submit, and little can arrive in this time.
local MEMORY_TRUSTED_MS = 5

local function memory_is_short(lane)
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return false end
  local function field(name)
    return tonumber(string.match(info, '\n' .. name .. ':(%d+)')) or 0
  end
  local most = field('maxmemory')
  local used = field('used_memory') - field('mem_not_counted_for_evict')
  return most > 0 and used > most * MEMORY_SHARE[lane]
end

-- The second result says whether memory was looked at and found enough.
local function admit(lane, bytes, limit)
  local totals = call('HMGET', TOTALS, 'bytes:small', 'bytes:bulk', 'memory_seen')
  local held = {small = tonumber(totals[1]) or 0, bulk = tonumber(totals[2]) or 0}
  local backlog = held.small + held.bulk
  local look = lane == 'bulk' or math.abs(now - (tonumber(totals[3]) or 0)) > MEMORY_TRUSTED_MS
  if look and memory_is_short(lane) then
    local draining = backlog > 0 and call('ZCOUNT', WORKERS, digits(now), '+inf') > 0
    return draining and 'wait' or 'redis_full'
  end
  -- An empty lane takes any chunk, or one with very long labels could never get in.
  if held[lane] > 0 and (held[lane] + bytes > limit * LANE_SHARE or backlog + bytes > limit) then
    return 'wait'
  end
  return 'ok', look
end
