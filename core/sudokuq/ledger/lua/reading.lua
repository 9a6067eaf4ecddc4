-- Operations that change nothing, and the formats that they share with those that do.

-- The index lists jobs. A job has a member `<tag> <stamp><id>` for each of its tags and for ANY,
-- and while it is failed also those with an `f` before them. With one score, they sort as text.
function ops.list(tag, since, before, most)
  local prefix = tag .. ' '
  return call('ZRANGE', INDEX, '(' .. prefix .. before, '[' .. prefix .. since,
    'BYLEX', 'REV', 'LIMIT', 0, most)
end

-- Gives the id and the digest of the job that a hashed idempotency key names.
local function named_by(key)
  return match(call('GET', IDEMPOTENCY .. key) or '', '(%S+) (%S*)')
end

function ops.named_by(key)
  local id, digest = named_by(key)
  return id and call('EXISTS', JOB .. id) == 1 and {id, digest}
end

-- A named owner's bytes: those that wait in each lane, and all that it has in `memory`.
local function read_account(text)
  local small, bulk, memory = match(text or '0 0 0', '(%S+) (%S+) (%S+)')
  return {
    -- An evicted job is never taken off, and would count for good.
    small = math.min(small + 0, backlog.small.bytes),
    bulk = math.min(bulk + 0, backlog.bulk.bytes),
    memory = memory + 0,
  }
end

-- Gives the bytes of everyone, and then of each of these owners.
function ops.usage(...)
  local found = {{backlog.small.bytes, backlog.bulk.bytes, 0}}
  for at, owner in ipairs({...}) do
    local its = read_account(call('HGET', OWNERS, owner))
    found[at + 1] = {its.small, its.bulk, its.memory}
  end
  return found
end

-- An event has one field: its job's id, a space, and the record up to the end of its public line.
local function subject_of(event)
  return match(event[2][2], '^(%S+) %a+ (%d+)([^\n]*)')
end

local function has_tag(event, tag)
  return tag == ANY or string.find(select(3, subject_of(event)), ' ' .. tag, 1, true)
end

local function time_of(event_id)
  return tonumber(match(event_id, '^%d+'))
end

local function is_before(event_id, other)
  if time_of(event_id) ~= time_of(other) then return time_of(event_id) < time_of(other) end
  return match(event_id, '%d+$$') + 0 < match(other, '%d+$$') + 0
end

-- The latest event that has been trimmed among those with this tag.
local function trimmed_up_to(tag)
  local marks = call('HMGET', TRIMMED, tag, 'any other')
  return marks[1] or marks[2] or '0-0'
end

-- Up to `most` events with this tag after a cursor, and the cursor to go on from. The work is
-- bounded, so the third result says whether it reached the end of the stream.
local function events_after(cursor, tag, most)
  local found, looked_at, bytes, trimmed, few = {}, 0, 0, trimmed_up_to(ANY), 16
  if is_before(cursor, trimmed) then cursor = trimmed end
  while true do
    local some = call('XRANGE', EVENTS, '(' .. cursor, '+', 'COUNT', few)
    for _, event in ipairs(some) do
      if #found >= most or looked_at >= 512 or bytes >= 2 ^ 20 then return found, cursor, false end
      if has_tag(event, tag) then found[#found + 1] = event end
      cursor, looked_at, bytes = event[1], looked_at + 1, bytes + #event[2][2]
    end
    if #some < few then return found, cursor, true end
  end
end

-- Gives the cursor before the events, the events, the next cursor and whether that is the end; or
-- 'lost' if some after the cursor have been trimmed, or Redis has lost its event.
function ops.read_events(after, tag, most)
  if after ~= '' and is_before(after, trimmed_up_to(tag)) then return 'lost' end
  if after == '' then after = trimmed_up_to(ANY) end
  if is_before(trimmed_up_to(ANY), after) and #call('XRANGE', EVENTS, after, after) == 0 then
    return 'lost'
  end
  return {after, events_after(after, tag, most + 0)}
end

-- `expired` counts the events that were trimmed before it had delivered them.
local function read_notifier(text)
  local cursor, expired, tag, owner = match(text, '^(%S+) (%d+) (%S+) (.*)')
  return {cursor = cursor, expired = expired + 0, tag = tag, owner = owner}
end

-- upkeep.py names the parts of the result. The failed jobs are those with this tag.
function ops.status(tag)
  local MOST_OWNERS, MOST_FAILED = 500, 100
  local oldest = select(2, first_of(ARRIVALS)) or now_us
  for _, owner in ipairs(call('ZRANGE', TURNS .. 'small', 0, MOST_OWNERS - 1)) do
    local queue = QUEUE .. 'small:' .. owner
    local first = call('ZRANGEBYSCORE', queue, '(0', '+inf', 'WITHSCORES', 'LIMIT', 0, 1)
    oldest = math.min(oldest, tonumber(first[2]) or now_us)
  end
  local failed, notifiers, lanes, places = {}, {}, {}, call('HGETALL', NOTIFIERS)
  for _, place in ipairs(ops.list('f' .. tag, '', '~', MOST_FAILED)) do
    local stamp, id = match(place, ' (' .. string.rep('%d', $stamp_digits) .. ')(.*)')
    if call('EXISTS', JOB .. id) == 1 then failed[#failed + 1] = {stamp, id} end
  end
  for at = 1, #places, 2 do
    local name, its = places[at], read_notifier(places[at + 1])
    local unread = call('XRANGE', EVENTS, '(' .. its.cursor, '+', 'COUNT', 1)[1]
    local undelivered = first_of(TRIES .. name) or unread and unread[1]
    local behind = undelivered and math.max(wall - time_of(undelivered), 0) or 0
    notifiers[#notifiers + 1] = {name, its.owner, call('ZCARD', DUE .. name), behind, its.expired}
  end
  for at, lane in ipairs(LANES) do
    lanes[at] = {backlog[lane].chunks, backlog[lane].boards, backlog[lane].bytes}
  end
  local workers = call('ZRANGEBYSCORE', WORKERS, digits(now), '+inf')
  local waited = math.floor((now_us - oldest) / 1000)
  return {workers, waited, failed, lanes, call('HGETALL', TOTALS), notifiers}
end
