-- The state of the service, however long its backlog. It changes nothing.
-- upkeep.py names the parts of the result. The failed jobs are those with this tag.
function ops.status(tag)
  local MOST_OWNERS, MOST_FAILED = 500, 100
  local oldest = select(2, first_of(ARRIVALS)) or now_us
  for _, owner in ipairs(call('ZRANGE', TURNS .. 'small', 0, MOST_OWNERS - 1)) do
    oldest = math.min(oldest, first_untried(QUEUE .. 'small:' .. owner) or now_us)
  end
  local failed, notifiers, places = {}, {}, call('HGETALL', NOTIFIERS)
  local counters = call('HGETALL', TOTALS)
  for _, place in ipairs(newest_members('f' .. tag, '', '~', MOST_FAILED)) do
    local stamp, id = match(place, ' (' .. string.rep('%d', #digits(wall_us) + 2) .. ')(.*)')
    if call('EXISTS', JOB .. id) == 1 then failed[#failed + 1] = {stamp, id} end
  end
  for at = 1, #places, 2 do
    local name, its = places[at], read_notifier(places[at + 1])
    local unread = call('XRANGE', EVENTS, '(' .. its.cursor, '+', 'COUNT', 1)[1]
    local undelivered = first_of(TRIES .. name) or unread and unread[1]
    local behind = undelivered and math.max(wall - time_of(undelivered), 0) or 0
    notifiers[#notifiers + 1] = {name, its.owner, call('ZCARD', DUE .. name), behind, its.expired}
  end
  for lane, figures in pairs(backlog) do
    for unit, amount in pairs(figures) do append(counters, unit .. ':' .. lane, amount) end
  end
  local workers = call('ZRANGEBYSCORE', WORKERS, digits(now), '+inf')
  return {workers, math.floor((now_us - oldest) / 1000), failed, counters, notifiers}
end
