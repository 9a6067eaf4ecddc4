-- The state of the service, in constant time. Changes nothing.
-- Out: live workers, the oldest wait (ms), the latest failed jobs, the totals
--@include base
local oldest = now_us
for _, lane in ipairs({'small', 'bulk'}) do
  local ticket = call('ZRANGE', WAITING .. lane, 0, 0, 'WITHSCORES')[2]
  if ticket then oldest = math.min(oldest, tonumber(ticket)) end
end

local failed = {}
for _, id in ipairs(call('ZREVRANGE', FAILED, 0, -1)) do
  if call('EXISTS', JOB .. id) == 1 then failed[#failed + 1] = id end
end

local workers = call('ZCOUNT', WORKERS, digits(now), '+inf')
return {workers, math.floor((now_us - oldest) / 1000), failed, call('HGETALL', TOTALS)}
