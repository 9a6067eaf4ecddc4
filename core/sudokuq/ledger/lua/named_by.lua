-- Look up an idempotency key. Changes nothing.
-- In:  the hashed key
-- Out: {job id, digest}, or {}
--@include base
local id = call('GET', IDEMPOTENCY .. ARGV[1])
local digest = id and call('HGET', JOB .. id, 'digest')
return digest and {id, digest} or {}
