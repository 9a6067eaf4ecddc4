-- What every script starts with: the check of the format, the clock and the backlog.
-- keys.py describes the keys. Lua does not roll back, so scripts check first and write after.
local LANES = {'small', 'bulk'}
local call, find, match, sub = redis.call, string.find, string.match, string.sub

-- Nothing for an empty namespace, and '0' for the hash that 1.x keeps under this name.
local version = redis.pcall('GET', VERSION)
if type(version) == 'table' then
  if not find(tostring(version.err), 'WRONGTYPE') then return version end
  version = '0'
end
if version and (version + 0 < OLDEST_FORMAT or version + 0 > FORMAT) then
  return redis.error_reply('FORMAT ' .. version)
end

-- Lua would write a large number with an exponent. Jobs that share a call share most numbers.
local known_digits = {}

local function digits(number)
  local text = known_digits[number] or string.format('%d', number)
  known_digits[number] = text
  return text
end

local function words(text)
  local found = {}
  for word in string.gmatch(text, '%S+') do found[#found + 1] = word end
  return found
end

local function append(list, first, second)
  local length = #list
  list[length + 1], list[length + 2] = first, second
end

local function first_of(sorted_set)
  local first = call('ZRANGE', sorted_set, '0', '0', 'WITHSCORES')
  return first[1], tonumber(first[2])
end

-- In a queue, the score of the first chunk that has not been tried before.
local function first_untried(queue)
  return tonumber(call('ZRANGEBYSCORE', queue, '(0', '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2])
end

local small_text, bulk_text, offset, swept, lane_served, claim_expected =
  unpack(call('HMGET', TOTALS, 'small', 'bulk', 'offset', 'swept', 'served', 'claim_expected'))
offset, swept = tonumber(offset) or 0, tonumber(swept) or 0

-- `chunks`, `boards` and `bytes` are unchecked, whether queued or claimed.
local function read_lane(text)
  local chunks, boards, bytes, queued = match(text or '0 0 0 0', '(%S+) (%S+) (%S+) (%S+)')
  return {chunks = chunks + 0, boards = boards + 0, bytes = bytes + 0, queued = queued + 0}
end

local backlog = {small = read_lane(small_text), bulk = read_lane(bulk_text)}

-- What users see, and what Redis expires, goes by the `wall` clock. Leases and waits go by `now`,
-- which never falls behind the latest sweep: when the wall clock steps back, the offset grows.
local time = call('TIME')
local wall_us = time[1] * 1000000 + time[2]
local wall = math.floor(wall_us / 1000)
local has_stepped_back = wall + offset < swept
if has_stepped_back then offset = swept + 1 - wall end
local now, now_us = wall + offset, wall_us + offset * 1000

local function live_workers()
  return call('ZCOUNT', WORKERS, digits(now), '+inf')
end

-- `ops` are what can be called. Then `afterwards` writes what was gathered, the last entry first.
local ops, afterwards, load = {}, {}, false

local function run(operation)
  local result = operation(unpack(ARGV))
  for at = #afterwards, 1, -1 do afterwards[at]() end
  return {result or false, load}
end
