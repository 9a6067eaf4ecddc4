-- Removing old events, and what is left of jobs that have expired.
local TRIMMED_A_CALL = 64

-- Takes a member of EXPIRIES, which may lack the bytes. A job that is still there is looked at
-- again when it expires. A retried one has no time to live yet, and will have another event.
local function forget_when_gone(expiry)
  local id, stamp, tags, bytes = match(expiry, '^(%S+) (%d+)([^=]*)=?(%d*)')
  local left = call('PTTL', JOB .. id)
  if left >= 0 then call('ZADD', EXPIRIES, digits(wall + left + 1), expiry) end
  if left == -2 then
    for _, prefix in ipairs({'', 'f'}) do unindex(id, stamp, tags, prefix) end
    tally_memory(owner_in(tags), -(tonumber(bytes) or 0))
  end
  steps_left = steps_left - STEPS_A_CALL / TRIMMED_A_CALL
end

local function trim_events(ttl)
  -- Past this many owners, one may be told of a loss that was another's.
  local MOST_OWNERS = 10000
  local old = call('XRANGE', EVENTS, '-', digits(math.max(wall - ttl, 0)), 'COUNT', TRIMMED_A_CALL)
  if #old == 0 then return end
  local ids, latest = {}, {}
  for at, event in ipairs(old) do
    local id, stamp, tags = subject_of(event)
    ids[at], latest[ANY], latest[owner_in(tags)] = event[1], event[1], event[1]
    tally_memory(owner_in(tags), -#event[2][2])
    forget_when_gone(id .. ' ' .. stamp .. tags)
  end
  call('XDEL', EVENTS, unpack(ids))
  if call('HLEN', TRIMMED) > MOST_OWNERS then
    call('DEL', TRIMMED)
    latest['any other'] = latest[ANY]
  end
  for tag, event_id in pairs(latest) do call('HSET', TRIMMED, tag, event_id) end
  expire_deliveries(old, ids)
end

local function forget_expired()
  local due = call('ZRANGEBYSCORE', EXPIRIES, '-inf', WALL, 'LIMIT', 0, TRIMMED_A_CALL)
  for _, expiry in ipairs(due) do
    call('ZREM', EXPIRIES, expiry)
    forget_when_gone(expiry)
  end
end
