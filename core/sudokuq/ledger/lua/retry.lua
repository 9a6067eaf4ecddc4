-- Queue again the chunks that a failed job gave up on. Any other job is left as it is.
-- In:  job id
-- Out: its record
--@include messages
--@include totals
local id = ARGV[1]
local job = call('HMGET', JOB .. id, 'format', 'state', 'chunks', 'key')
if job[2] ~= 'failed' or is_newer(job[1]) then return record(id) end

call('ZREM', FAILED, id)
call('PERSIST', JOB .. id)
if job[4] then call('PERSIST', IDEMPOTENCY .. job[4]) end
for number = 0, tonumber(job[3]) - 1 do
  local chunk, text = id .. ':' .. number, call('HGET', JOB .. id, 'g' .. number)
  if text then
    local entry = read_entry(text)
    entry.attempts, entry.claimed = 0, 0
    call('HDEL', JOB .. id, 'g' .. number)
    call('HSET', JOB .. id, 'e' .. number, entry_text(entry))
    call('HINCRBY', JOB .. id, 'open', 1)
    call('PERSIST', CELLS .. chunk)
    send(chunk, entry.lane)
    tally_backlog(entry, 1)
  end
end
call('HDEL', JOB .. id, 'given_up', 'finished')
call('HSET', JOB .. id, 'state', 'queued')
write_tallies()
return record(id)
