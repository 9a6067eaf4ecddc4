-- A job's record, which records.py describes, and its places in the index. Its numbers stay text.
local HEADER = '^(%a+) (%d+)([^\n]*)\n(%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) '
  .. '(%d+ %d+ %d+ %d+ %d+) (%S*) (%S*)\n()'

local function parse(id, record)
  if not record then return nil end
  local state, stamp, tags, open, bytes, front, ttl, failed_ttl, finished, total, chunks, counts,
    key, inbox, body_at = match(record, HEADER)
  return {
    id = id, state = state, stamp = stamp, tags = tags, open = open, bytes = bytes, front = front,
    ttl = ttl, failed_ttl = failed_ttl, finished = finished, total = total, chunks = chunks,
    counts = counts, key = key, inbox = inbox, body = string.sub(record, body_at),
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

-- Further arguments are for SET. Without them, the job does not expire.
local function save(job, ...)
  call('SET', JOB .. job.id, header_of(job) .. job.body, ...)
end

local function lane_of(job)
  return job.front == '0' and 'bulk' or 'small'
end

local function is_live(job)
  return job and (job.state == 'queued' or job.state == 'running')
end

local function is_accepted(job)
  return job and job.total ~= '0' and job.state ~= 'removed'
end

-- All that a caller needs to show a job.
local function describe(job)
  return {job.id, header_of(job) .. job.body, job.front == '0' and call('GET', ABOUT .. job.id)}
end

-- Adds a job's members of the index to a list, each after a score, as ZADD takes them.
local function list_places(list, id, stamp, tags, prefix)
  append(list, '0', prefix .. ANY .. ' ' .. stamp .. id)
  if tags == '' then return list end
  for _, tag in ipairs(words(tags)) do append(list, '0', prefix .. tag .. ' ' .. stamp .. id) end
  return list
end
