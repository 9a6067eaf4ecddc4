-- Ending, retrying and removing a job. Its state changes at once, and its chunks follow a few at a
-- time, so that no call holds Redis for long, however large the job.
local DURATION_BUCKETS, WALL = {BUCKETS}, digits(wall)
-- Redis frees all that is due in one go, so a job's chunks expire one after another.
local EXPIRY_SPACING_MS = 10
-- Longer verdicts are not sent to an inbox.
local MOST_SENT_BYTES = 256
local inboxes, any_ended, end_or_save = {}, false, nil

-- Only a hint to the job's waiters, so a user without channel rights goes on without it.
local function notify(id)
  redis.pcall(PUBLISH, CHANGES .. id, '')
end

-- Each inbox is told of all its jobs in one message. See watcher.py.
local function announce_end(job)
  notify(job.id)
  any_ended = true
  if job.inbox == '' then return end
  local parts = inboxes[job.inbox] or {WALL, ' '}
  local verdicts = job.state == 'done' and #job.payload <= MOST_SENT_BYTES and job.payload or ''
  parts[#parts + 1] = job.id .. ' ' .. job.counts .. ' ' .. digits(#verdicts) .. ' ' .. verdicts
  inboxes[job.inbox] = parts
end

afterwards[#afterwards + 1] = function()
  if any_ended then notify(':events') end
  for inbox, parts in pairs(inboxes) do
    redis.pcall(PUBLISH, INBOX .. inbox, table.concat(parts))
  end
end

local function ttl_of(job)
  return job.state == 'failed' and job.failed_ttl or job.ttl
end

-- Those of a job's keys that are neither its record nor a chunk's.
local function further_keys(job)
  local keys = job.lane == 'bulk' and {ABOUT .. job.id, CHUNKS .. job.id} or {}
  if job.key ~= '' then keys[#keys + 1] = IDEMPOTENCY .. job.key end
  return keys
end

-- A member of EXPIRIES. With the bytes, their owner gets them back when the job has gone.
local function expiry_of(job)
  return job.id .. ' ' .. job.stamp .. job.tags .. '=' .. job.bytes
end

local function expire_chunk(job, number, expires)
  if job.lane == 'small' then return end
  for _, key in ipairs(keys_of_chunk(job, number)) do
    call('PEXPIREAT', key, digits(expires + number * EXPIRY_SPACING_MS))
  end
end

local function expire_job(job, expires)
  expires = digits(expires)
  if job.lane == 'bulk' or job.key ~= '' then
    for _, key in ipairs(further_keys(job)) do call('PEXPIREAT', key, expires) end
  end
  if job.owner ~= ANY then call('ZADD', EXPIRIES, expires, expiry_of(job)) end
  return save(job, 'PXAT', expires)
end

local function drop_boards(job, number)
  local was_open = close_entry(job, number)
  if was_open then withdraw(job.lane, job.owner, name_of(job, number)) end
  if was_open or call('HDEL', CHUNKS .. job.id, 'g' .. number) == 1 then
    replace_boards(job, number, '')
  end
end

-- Brings a job's chunks from this number on in line with its state, and then the job itself, so
-- that it never goes before the chunks that only it knows of. What is left waits in CHANGING.
-- For a job that has ended, it gives the header.
local function apply_state(job, from)
  local state, expires, turn = job.state, job.finished + ttl_of(job), nil
  local is_retried, chunks = is_live(job), job.chunks + 0
  for number = from, chunks - 1 do
    if steps_left <= 0 and number > from then
      call('ZADD', CHANGING, number, job.id)
      return save(job)
    end
    if state == 'cancelled' or state == 'removed' then drop_boards(job, number) end
    if is_retried then
      for _, key in ipairs(keys_of_chunk(job, number)) do call('PERSIST', key) end
      local boards, bytes = entry_of(job, 'g', number)
      if boards then
        job.open, turn = digits(job.open + 1), open_entry(job, number, boards, bytes, turn)
      end
    elseif state == 'removed' then
      for _, key in ipairs(keys_of_chunk(job, number)) do free(key) end
    else
      expire_chunk(job, number, expires)
    end
    steps_left = steps_left - 1
  end
  if chunks > 1 then call('ZREM', CHANGING, job.id) end
  if is_retried then
    job.open = digits(job.open - 1)
    end_or_save(job)
  elseif state == 'removed' then
    tally_memory(job.owner, -job.bytes)
    call('UNLINK', JOB .. job.id, ABOUT .. job.id, CHUNKS .. job.id)
  else
    return expire_job(job, expires)
  end
end

local function add_event(event_id, job, header, about)
  local text = job.id .. ' ' .. header .. sub(about, 1, (find(about, '\n', 1, true) or 0) - 1)
  call('XADD', EVENTS, event_id, 'job', text)
  tally_memory(job.owner, #text)
end

local function end_job(job, state)
  local about = job.lane == 'bulk' and call('GET', ABOUT .. job.id) or job.front
  if job.lane == 'bulk' then call('HDEL', CHUNKS .. job.id, 'reserve') end
  job.state, job.finished = state, WALL
  local header = apply_state(job, 0)
  add_event('*', job, header, about)
  tally(state, 1)
  if state == 'failed' then
    call('ZADD', INDEX, unpack(list_places({}, job.id, job.stamp, job.tags, 'f')))
  elseif state == 'done' then
    local took, at = math.max(wall - sub(job.stamp, 1, #WALL), 0), 1
    while DURATION_BUCKETS[at] and took > DURATION_BUCKETS[at] do at = at + 2 end
    if DURATION_BUCKETS[at] then tally(DURATION_BUCKETS[at + 1], 1) end
    tally('took_ms', took)
  end
  announce_end(job)
end

-- With no chunk open, an accepted job is done, or failed if it gave up on some boards.
function end_or_save(job)
  if job.open == '0' and job.total ~= '0' then
    return end_job(job, read_counts(job.counts).checked == job.total and 'done' or 'failed')
  end
  save(job)
  notify(job.id)
end

local function remove_job(job)
  if job.total ~= '0' and job.key ~= '' then call('DEL', IDEMPOTENCY .. job.key) end
  for _, prefix in ipairs({'', 'f'}) do unindex(job.id, job.stamp, job.tags, prefix) end
  call('ZREM', EXPIRIES, expiry_of(job))
  job.state = 'removed'
  apply_state(job, 0)
  announce_end(job)
end

-- Queues again the chunks that a failed job gave up on.
local function retry_job(job)
  unindex(job.id, job.stamp, job.tags, 'f')
  call('ZREM', EXPIRIES, expiry_of(job))
  for _, key in ipairs(further_keys(job)) do call('PERSIST', key) end
  -- `open` counts one extra until all the chunks are back, or the first could end the job.
  job.state, job.finished, job.open = 'queued', '0', '1'
  apply_state(job, 0)
end

-- An action that does not fit the job's state changes nothing. A cancelled job keeps its verdicts.
-- Only half an upload is discarded: an accepted job's key may have given out its id.
-- Gives whether 'go_on' has more to do, and the job as it is now, or as it was before a 'delete'.
function ops.change(action, id)
  even_if_full()
  local job = load_job(id)
  local is_known = job and job.total ~= '0' and job.state ~= 'removed' and action ~= 'go_on'
  local before = is_known and action == 'delete' and describe(job)
  if action == 'go_on' then
    local from = call('ZSCORE', CHANGING, id)
    if job and from then apply_state(job, from + 0) else call('ZREM', CHANGING, id) end
  end
  if action == 'discard' and call('ZREM', UPLOADS, id) == 1 and job then remove_job(job) end
  if before then remove_job(job) end
  if action == 'cancel' and is_known and is_live(job) then end_job(job, 'cancelled') end
  if action == 'retry' and is_known and job.state == 'failed' then retry_job(job) end
  return {call('ZSCORE', CHANGING, id) and 1 or 0, before or is_known and describe(job) or false}
end
