-- Lease a chunk whose message a worker received, and the small jobs waiting behind it.
-- In:  chunk, lease (ms), most riders
-- Out: chunk, rules, cells for each (the caller fetches the first one's cells); or 'newer'
--@include messages
local first, lease, most_riders = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local deadline = digits(now + lease)
local reply, chunks, leases = {}, {}, {}

-- Gives no entry for a stale message: its chunk is finished, dropped or in another's hands.
local function look_up(chunk)
  local id, number = split_chunk(chunk)
  local job = call('HMGET', JOB .. id, 'format', 'rules', 'e' .. number)
  if is_newer(job[1]) then return nil, 'newer' end
  local entry = job[3] and read_entry(job[3])
  if not entry or entry.claimed > 0 then return nil end
  entry.job, entry.field, entry.rules = JOB .. id, 'e' .. number, job[2]
  return entry
end

local function take(chunk, entry, cells)
  entry.attempts, entry.claimed = entry.attempts + 1, now
  call('HSET', entry.job, entry.field, entry_text(entry), 'state', 'running')
  local n = #chunks
  chunks[n + 1] = chunk
  leases[2 * n + 1], leases[2 * n + 2] = deadline, chunk
  reply[3 * n + 1], reply[3 * n + 2], reply[3 * n + 3] = chunk, entry.rules, cells
end

-- A chunk that was tried before goes alone, so that a poisonous one cannot fail its neighbours.
-- It stops the ride, as does a message that is not ours: Celery delivers those.
local function take_riders()
  local messages = call('LRANGE', QUEUE .. 'small', -most_riders, -1)
  local popped = 0
  for i = #messages, 1, -1 do
    local chunk = read_message(messages[i])
    if not chunk then break end
    local entry, newer = look_up(chunk)
    if newer or (entry and (entry.attempts > 0 or entry.lane ~= 'small')) then break end
    if entry then take(chunk, entry, call('GET', CELLS .. chunk) or '') end
    popped = popped + 1
  end
  if popped > 0 then call('LTRIM', QUEUE .. 'small', 0, -popped - 1) end
end

local entry, newer = look_up(first)
if not entry then return newer or {} end
call('ZREM', WAITING .. entry.lane, first)
take(first, entry, '')
if entry.lane == 'small' and entry.attempts == 1 and most_riders > 0 then take_riders() end
if #chunks > 1 then call('ZREM', WAITING .. 'small', unpack(chunks)) end
call('ZADD', LEASES, unpack(leases))
return reply
