-- What is kept for a notifier. It takes an event by making it due again after a lease, so whatever
-- a dead notifier held goes to the next.

-- `expired` counts the events that were trimmed before it had delivered them.
local function read_notifier(text)
  local cursor, expired, tag, owner = match(text, '^(%S+) (%d+) (%S+) (.*)')
  return {cursor = cursor, expired = expired + 0, tag = tag, owner = owner}
end

local function write_notifier(name, its)
  local parts = {its.cursor, digits(its.expired), its.tag, its.owner}
  call('HSET', NOTIFIERS, name, table.concat(parts, ' '))
end

-- Records how deliveries stand, and takes up to `most` events, `most_again` of them not new.
-- Rows: event id, pause (ms until it is due again; '' once delivered), tries that failed.
-- Gives {'taken', owner} if the name is another owner's; or 'ok', {event, tries} for each event,
-- how many have ever expired undelivered, whether new ones wait, and whether others are due.
function ops.deliver(name, owner, tag, lease, most, most_again, ...)
  -- Bounds the memory that a receiver's long outage takes. Later events wait in the stream.
  local MOST_UNDELIVERED, MOST_TRIES = 100000, 99
  even_if_full()
  local rows, due, tries, taken = {...}, DUE .. name, TRIES .. name, {}
  local stored = call('HGET', NOTIFIERS, name)
  local its = stored and read_notifier(stored)
    or {cursor = trimmed_up_to(ANY), expired = 0, tag = tag, owner = owner}
  if its.owner ~= owner then return {'taken', its.owner} end

  local function drop(id)
    call('ZREM', due, id)
    call('ZREM', tries, id)
  end

  -- One number keeps the count of tries, and the events in the order of their time.
  local function put_off(id, pause, failed_tries)
    local score = time_of(id) * (MOST_TRIES + 1) + math.min(failed_tries, MOST_TRIES)
    call('ZADD', due, digits(now + pause), id)
    call('ZADD', tries, digits(score), id)
  end

  local function take(event, failed_tries)
    put_off(event[1], lease, failed_tries)
    taken[#taken + 1] = {event, failed_tries}
  end

  for at = 1, #rows, 3 do
    local id, pause = rows[at], rows[at + 1]
    if pause == '' then drop(id) end
    if pause ~= '' and call('ZSCORE', due, id) then put_off(id, pause, rows[at + 2] + 0) end
  end
  local again = math.min(most + 0, most_again + 0)
  for _, id in ipairs(call('ZRANGEBYSCORE', due, '-inf', digits(now), 'LIMIT', 0, again)) do
    local event = call('XRANGE', EVENTS, id, id)[1]
    if event then take(event, (call('ZSCORE', tries, id) or 0) % (MOST_TRIES + 1)) else drop(id) end
  end
  local may_hold = MOST_UNDELIVERED - call('ZCARD', due)
  local events, cursor, at_end = events_after(its.cursor, tag, math.min(most - #taken, may_hold))
  for _, event in ipairs(events) do take(event, 0) end
  if cursor ~= its.cursor or not stored then
    its.cursor = cursor
    write_notifier(name, its)
  end
  local has_due = (select(2, first_of(due)) or now + 1) <= now
  return {'ok', taken, its.expired, may_hold > #events and not at_end, has_due}
end

-- Gives a name that has no place one after the newest event. That is found by halving the times
-- that it could have, since XREVRANGE would be one more right for a Redis user.
function ops.start_notifier(name, owner, tag)
  even_if_full()
  if call('HGET', NOTIFIERS, name) then return end
  local time = 0
  for power = 47, 0, -1 do
    local later = time + 2 ^ power
    if call('XRANGE', EVENTS, digits(later), '+', 'COUNT', 1)[1] then time = later end
  end
  local newest = table.remove(call('XRANGE', EVENTS, digits(time), '+'))
  local cursor = newest and newest[1] or trimmed_up_to(ANY)
  write_notifier(name, {cursor = cursor, expired = 0, tag = tag, owner = owner})
end

-- Removes a notifier's place, and what it has not delivered. Gives whether there was one.
function ops.forget_notifier(name)
  call('UNLINK', DUE .. name, TRIES .. name)
  return call('HDEL', NOTIFIERS, name)
end

-- For events that are being trimmed, and their ids.
local function expire_deliveries(events, ids)
  local places = call('HGETALL', NOTIFIERS)
  for at = 1, #places, 2 do
    local name, its = places[at], read_notifier(places[at + 1])
    local missed = call('ZREM', DUE .. name, unpack(ids))
    call('ZREM', TRIES .. name, unpack(ids))
    for _, event in ipairs(events) do
      if is_before(its.cursor, event[1]) and has_tag(event, its.tag) then missed = missed + 1 end
    end
    its.expired = its.expired + missed
    if missed > 0 then write_notifier(name, its) end
  end
end
