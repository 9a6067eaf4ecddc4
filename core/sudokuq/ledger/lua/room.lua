-- Ask for room without sending the boards. Changes nothing.
-- In:  lane, bytes, backlog limit
-- Out: 'ok', 'wait' or 'redis_full'
--@include admission
return (admit(ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])))
