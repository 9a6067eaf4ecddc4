-- A job's record, which records.py describes. Its numbers stay text. Here `front` is the bytes
-- themselves, and `payload` what follows them; a bulk job has neither.
-- A set of one character is matched faster than a class such as %d.
local HEADER = '^([^ ]*) ([^ \n]*)([^\n]*)\n([^ ]*) ([^ ]*) ([^ ]*) ([^ ]*) ([^ ]*) ([^ ]*) '
  .. '([^ ]*) ([^ ]*) ([^ ]* [^ ]* [^ ]* [^ ]* [^ ]*) ([^ ]*) ([^\n]*)\n()'

-- A loop may pass the table of its previous job, which costs far less than a new one.
local function parse(id, record, job)
  if not record then return nil end
  local front, at
  job = job or {}
  job.state, job.stamp, job.tags, job.open, job.bytes, front, job.ttl, job.failed_ttl, job.finished,
    job.total, job.chunks, job.counts, job.key, job.inbox, at = match(record, HEADER)
  front = at + front
  job.id, job.front, job.payload = id, sub(record, at, front - 1), sub(record, front)
  job.lane, job.owner = job.front == '' and 'bulk' or 'small', owner_in(job.tags)
  return job
end

local function load_job(id)
  return parse(id, call('GET', JOB .. id))
end

local function header_of(job)
  return job.state .. ' ' .. job.stamp .. job.tags .. '\n' .. job.open .. ' ' .. job.bytes .. ' '
    .. digits(#job.front) .. ' ' .. job.ttl .. ' ' .. job.failed_ttl .. ' ' .. job.finished .. ' '
    .. job.total .. ' ' .. job.chunks .. ' ' .. job.counts .. ' ' .. job.key .. ' ' .. job.inbox
    .. '\n'
end

-- Further arguments are for SET. Without them, the job does not expire. Gives the header.
local function save(job, ...)
  local header = header_of(job)
  call('SET', JOB .. job.id, header .. job.front .. job.payload, ...)
  return header
end

local function is_live(job)
  return job and (job.state == 'queued' or job.state == 'running')
end

-- All that a caller needs to show a job.
local function describe(job)
  return {job.id, header_of(job) .. job.front, job.lane == 'bulk' and call('GET', ABOUT .. job.id)}
end
