-- A job's record, which records.py describes. Its numbers stay text.
local HEADER = '^(%a+) (%d+)([^\n]*)\n(%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) '
  .. '(%d+ %d+ %d+ %d+ %d+) (%S*) (%S*)\n()'

local function parse(id, record)
  if not record then return nil end
  local state, stamp, tags, open, bytes, front, ttl, failed_ttl, finished, total, chunks, counts,
    key, inbox, body_at = match(record, HEADER)
  return {
    id = id, state = state, stamp = stamp, tags = tags, open = open, bytes = bytes, front = front,
    ttl = ttl, failed_ttl = failed_ttl, finished = finished, total = total, chunks = chunks,
    counts = counts, key = key, inbox = inbox, body = sub(record, body_at),
  }
end

local function load_job(id)
  return parse(id, call('GET', JOB .. id))
end

local function header_of(job)
  return job.state .. ' ' .. job.stamp .. job.tags .. '\n' .. job.open .. ' ' .. job.bytes .. ' '
    .. job.front .. ' ' .. job.ttl .. ' ' .. job.failed_ttl .. ' ' .. job.finished .. ' '
    .. job.total .. ' ' .. job.chunks .. ' ' .. job.counts .. ' ' .. job.key .. ' ' .. job.inbox
    .. '\n'
end

-- Further arguments are for SET. Without them, the job does not expire. Gives the header.
local function save(job, ...)
  local header = header_of(job)
  call('SET', JOB .. job.id, header .. job.body, ...)
  return header
end

local function lane_of(job)
  return job.front == '0' and 'bulk' or 'small'
end

local function is_live(job)
  return job and (job.state == 'queued' or job.state == 'running')
end

-- All that a caller needs to show a job.
local function describe(job)
  return {job.id, header_of(job) .. job.body, job.front == '0' and call('GET', ABOUT .. job.id)}
end
