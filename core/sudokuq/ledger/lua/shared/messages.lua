-- Celery messages (protocol 2, in kombu's envelope). Each carries a ticket, and tickets rise
-- along a queue: that is how the sweeper knows which messages have left it.
--@include entries
local function message(chunk, lane, ticket)
  local id, number = split_chunk(chunk)
  return '{"headers":{"id":"' .. chunk .. '@' .. digits(ticket) .. '","task":"$chunk_task"},'
    .. '"body":"[[\\"' .. id .. '\\",' .. number .. '],{},{}]",'
    .. '"content-type":"application/json","content-encoding":"utf-8","properties":{'
    .. '"delivery_tag":"' .. chunk .. '",'
    .. '"delivery_info":{"exchange":"","routing_key":"' .. QUEUE .. lane .. '"}}}'
end

-- The chunk and the ticket, or nothing if the message is not one of ours.
local function read_message(text)
  return string.match(text, '^{"headers":{"id":"([%w_-]+:%d+)@(%d+)"')
end

local function send(chunk, lane)
  local ticket = math.max(now_us, (tonumber(call('HGET', TOTALS, 'ticket')) or 0) + 1)
  call('HSET', TOTALS, 'ticket', digits(ticket))
  call('ZADD', WAITING .. lane, digits(ticket), chunk)
  call('LPUSH', QUEUE .. lane, message(chunk, lane, ticket))
end

local function send_to_front(chunk, lane)
  local oldest = call('ZRANGE', WAITING .. lane, 0, 0, 'WITHSCORES')[2]
  if not oldest then return send(chunk, lane) end
  local ticket = tonumber(oldest) - 1
  call('ZADD', WAITING .. lane, digits(ticket), chunk)
  call('RPUSH', QUEUE .. lane, message(chunk, lane, ticket))
end

local function withdraw(chunk, lane)
  local ticket = call('ZSCORE', WAITING .. lane, chunk)
  if ticket then
    call('ZREM', WAITING .. lane, chunk)
    call('LREM', QUEUE .. lane, 1, message(chunk, lane, tonumber(ticket)))
  end
end
