-- Say that an upload's producer is still alive.
-- In:  job id, upload lease (ms)
--@include base
if call('ZREM', UPLOADS, ARGV[1]) == 1 then
  call('ZADD', UPLOADS, digits(now + tonumber(ARGV[2])), ARGV[1])
end
