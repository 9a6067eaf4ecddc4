-- Remove half an upload. An accepted job stays: its key may have given its id to someone else.
-- In:  job id
--@include removal
if call('ZSCORE', UPLOADS, ARGV[1]) then
  drop_job(ARGV[1])
  write_tallies()
end
