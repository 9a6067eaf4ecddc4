-- Remove a job with all that belongs to it.
-- In:  job id
-- Out: its record as it was
--@include removal
local id = ARGV[1]
local before = record(id)
if call('HEXISTS', JOB .. id, 'total') == 1 and not is_newer(before[1]) then
  drop_job(id)
  write_tallies()
end
return before
