-- Telling each inbox of all its jobs that have ended, in one message. See watcher.py.
--@include base
local ended_by_inbox, any_ended = {}, false

-- `job.checked` is the row of a commit, if that holds all of the job's verdicts and they are short.
local function announce_end(job)
  notify(job.id)
  any_ended = true
  if not job.inbox then return end
  local parts, row = ended_by_inbox[job.inbox] or {NOW, ' '}, job.checked
  ended_by_inbox[job.inbox] = parts
  parts[#parts + 1] = not row and job.id .. ' 0 0 0 0 0 0 '
    or job.id .. ' ' .. row.valid .. ' ' .. row.invalid .. ' ' .. row.malformed .. ' ' .. row.solved
      .. ' ' .. row.unchecked .. ' ' .. digits(#row.verdicts) .. ' ' .. row.verdicts
end

local function tell_inboxes()
  if any_ended then notify(':events') end
  for inbox, parts in pairs(ended_by_inbox) do
    redis.pcall('$publish', INBOX .. inbox, table.concat(parts))
  end
end
