-- From formats 1 and 2, where a job is a hash, `job:<id>`. Each unchecked chunk has its boards in
-- `cells:<id>:<number>`, and in the hash `e<number>`, or `g<number>` once it is given up, which is
-- "lane boards bytes attempts claimed". Its labels and verdicts are the fields `l<number>` and
-- `v<number>`, or in format 2 perhaps the keys `labels:...` and `verdicts:...`. Format 1 has no
-- index and no events.
local OLD, OLD_JOB = BASE .. ':', BASE .. ':job:'
local PROGRESS, MISCOUNTED, OLD_EVENTS = OLD .. 'migration', OLD .. 'miscounted', OLD .. 'stream'
local SMALL_JOB_BYTES, SMALL_FRONT_BYTES, CHUNK_OVERHEAD_BYTES = 4096, 12288, 800
-- In the order of an event's lines. A job's hash also has the further ones.
local EVENT_FIELDS = words('format state rules total valid invalid malformed solved unchecked '
  .. 'given_up chunks created finished ttl failed_ttl notes owner')
local FIELDS = words(table.concat(EVENT_FIELDS, ' ')
  .. ' key_text metadata listed key digest open settle_from moved moved_bytes moved_open expires')

local function named(names, values)
  local found = {}
  for at, name in ipairs(names) do found[name] = values[at] ~= '' and values[at] or nil end
  return found
end

local function rename(from, to)
  return call('EXISTS', from) == 1 and call('RENAME', from, to)
end

-- Format 2 counts an unchecked board as valid too, and release 1.1 counted some invalid and
-- malformed boards as unchecked. The second result says whether the counts may still be wrong.
local function counts_of(old)
  local valid, invalid, malformed = old.valid or 0, old.invalid or 0, old.malformed or 0
  local solved = old.solved or 0
  local unchecked = math.min(tonumber(old.unchecked) or 0, valid - solved)
  return string.format('%d %d %d %d %d', valid - unchecked, invalid, malformed, solved, unchecked),
    unchecked > 0 and invalid + malformed > 0
end

-- As a bulk job, and its public line.
local function job_of(id, old)
  local stamp, tags = match(old.listed or old.created .. '00000', '^(%d+)(.*)')
  local usual, more = match(old.rules, '^([^{]*)(.*)')
  local rules = string.gsub(usual, ' %+%S+', '') .. more  -- Less the types of its rules.
  return {
    id = id, state = old.state, stamp = stamp, tags = tags, owner = owner_in(tags), bytes = '0',
    open = old.moved_open or '0', lane = 'bulk', front = '', payload = '', inbox = '',
    ttl = old.ttl, failed_ttl = old.failed_ttl or old.ttl, key = old.key or '',
    finished = old.finished or '0', total = old.total, chunks = old.chunks, counts = counts_of(old),
  }, rules .. '\t' .. (old.notes or '') .. '\t' .. (old.owner or '') .. '\t'
end

-- Takes the shared keys away, and leaves a string at each that an older script touches before it
-- writes. It is '2', as one of them is the version. The queues and the backlog are made anew.
local function fence()
  call('SCAN', '0', 'COUNT', 1)  -- Without that right, it is better not to begin.
  local flat, old = call('HGETALL', VERSION), {}
  for at = 1, #flat, 2 do old[flat[at]] = flat[at + 1] end
  for at, count in ipairs(words((counts_of(old)))) do tally(COUNTS[at], count + 0) end
  for name, count in pairs(old) do
    local is_counter = find(' done failed cancelled resent ', ' ' .. name .. ' ', 1, true)
    if is_counter or match(name, '^took') then tally(name, count + 0) end
  end
  local moves = {index = INDEX, expiries = EXPIRIES, trimmed = TRIMMED, notifiers = NOTIFIERS}
  moves.events, flat = OLD_EVENTS, call('HGETALL', OLD .. 'notifiers')
  for at = 1, #flat, 2 do
    moves['due:' .. flat[at]], moves['tries:' .. flat[at]] = DUE .. flat[at], TRIES .. flat[at]
  end
  for name, key in pairs(moves) do rename(OLD .. name, key) end
  local gone = 'small bulk line:small line:bulk aside arrivals deadlines unsettled standings'
  for _, name in ipairs(words(gone)) do call('UNLINK', OLD .. name) end
  local fenced = 'totals claims leases waiting:small waiting:bulk uploads failed workers index '
    .. 'events trimmed notifiers'
  for _, name in ipairs(words(fenced)) do
    call('UNLINK', OLD .. name)
    call('SET', OLD .. name, '2')
  end
  call('HSET', PROGRESS, 'cursor', '0', 'passes_left', 2)
end

-- What was claimed goes back at no cost in attempts, and a small job keeps its place.
local function requeue(job, number, entry, bytes)
  local boards, attempts, claimed = match(entry, '^%a+ (%d+) %d+ (%d+) (%d+)')
  local lane, owner, chunk = job.lane, job.owner, name_of(job, number)
  attempts, job.open = attempts - (claimed == '0' and 0 or 1), digits(job.open + 1)
  if lane == 'small' then
    tally_backlog(lane, owner, boards, bytes, 1)
  else
    open_entry(job, number, boards, digits(bytes))
  end
  if attempts > 0 then
    enqueue_at(lane, owner, -attempts, chunk)
  elseif lane == 'small' then
    enqueue(lane, owner, sub(job.stamp, 1, #digits(wall_us)), chunk)
  end
end

-- Gives the chunk's bytes. `about` is given for a job's only chunk, which may be small.
local function move_chunk(job, number, expires, about)
  local name, chunk = OLD_JOB .. job.id, job.id .. ':' .. number
  local open, given_up, labels, verdicts =
    unpack(call('HMGET', name, 'e' .. number, 'g' .. number, 'l' .. number, 'v' .. number))
  local cells, labels_key, verdicts_key =
    OLD .. 'cells:' .. chunk, OLD .. 'labels:' .. chunk, OLD .. 'verdicts:' .. chunk
  local needs_boards = (open or given_up) and (is_live(job) or job.state == 'failed')
  local payload = verdicts and #verdicts or call('STRLEN', needs_boards and cells or verdicts_key)
  local front = #(about or '') + (labels and #labels or call('STRLEN', labels_key))
  local bytes = payload + front + CHUNK_OVERHEAD_BYTES
  local is_whole = about and (open or not is_live(job))
  if is_whole and payload <= SMALL_JOB_BYTES and front <= SMALL_FRONT_BYTES then
    local held = verdicts or call('GET', needs_boards and cells or verdicts_key)
    job.lane, job.front, job.payload = 'small', about .. (labels or ''), held or ''
  else
    if needs_boards then rename(cells, BOARDS .. chunk) end
    if not rename(labels_key, LABELS .. chunk) then call('SET', LABELS .. chunk, labels or '') end
    if verdicts then call('SET', VERDICTS .. chunk, verdicts) end
    rename(verdicts_key, VERDICTS .. chunk)
    call('HDEL', name, 'l' .. number, 'v' .. number)
    if needs_boards and given_up then
      call('HSET', CHUNKS .. job.id, 'g' .. number, match(given_up, '%d+') .. ' ' .. digits(bytes))
    end
    if expires then expire_chunk(job, number, expires) end
    steps_left = steps_left - (#(labels or '') + #(verdicts or '')) / BYTES_A_STEP
  end
  if open and is_live(job) then requeue(job, number, open, bytes) end
  return bytes
end

local function finish_job(job, old, about, expires)
  tally_memory(job.owner, job.bytes + 0)
  if job.lane == 'bulk' then call('SET', ABOUT .. job.id, about) end
  if old.key then
    call('DEL', OLD .. 'key:' .. old.key)
    call('SET', IDEMPOTENCY .. old.key, job.id .. ' ' .. old.digest)
  end
  -- After half a retry, or half a cancel by a client of 1.0, a sweep goes on as with any retry.
  if not expires and (old.settle_from or job.open ~= old.open) then
    job.open = digits(job.open + 1)
    call('ZADD', CHANGING, 0, job.id)
  end
  if expires then expire_job(job, expires) else save(job) end
  if select(2, counts_of(old)) then call('ZADD', MISCOUNTED, job.chunks, job.id) end
  if old.listed then return end
  local places = list_places({}, job.id, job.stamp, '', '')
  if job.state == 'failed' then list_places(places, job.id, job.stamp, '', 'f') end
  call('ZADD', INDEX, unpack(places))
  if expires then call('ZADD', EXPIRIES, digits(expires), job.id .. ' ' .. job.stamp) end
end

-- Says whether it has moved all of the job. Until then, the old hash holds its place.
local function move_job(name)
  local id, old = sub(name, #OLD_JOB + 1), named(FIELDS, call('HMGET', name, unpack(FIELDS)))
  if not old.state then return true end  -- It has just expired, or SCAN gave it twice.
  local job, about, expires, bytes = nil, nil, tonumber(old.expires), tonumber(old.moved_bytes) or 0
  if old.total then  -- Otherwise it was being removed, or is half an upload, and is dropped.
    local key = old.key_text and cjson.encode(old.key_text) or ''
    job, about = job_of(id, old)
    about = about .. '\n' .. key .. '\t' .. (old.metadata or '') .. '\n'
    local left = not (is_live(job) or expires) and call('PTTL', name)
    if left then expires = wall + (left >= 0 and left or ttl_of(job)) end
  end
  for number = tonumber(old.moved) or 0, old.chunks - 1 do
    if steps_left <= 0 then
      call('PERSIST', name)
      call('HSET', name, 'moved', number, 'moved_bytes', digits(bytes),
        'moved_open', job and job.open or '', 'expires', expires and digits(expires) or '')
      return false
    end
    local chunk, only = id .. ':' .. number, old.chunks == '1' and about or nil
    if job then bytes = bytes + move_chunk(job, number, expires, only) end
    call('UNLINK', OLD .. 'cells:' .. chunk, OLD .. 'labels:' .. chunk, OLD .. 'verdicts:' .. chunk)
    steps_left = steps_left - 1
  end
  if job then
    job.bytes = digits(bytes + (old.chunks == '1' and 0 or #about))
    steps_left = steps_left - #about / BYTES_A_STEP
    finish_job(job, old, about, expires)
  end
  call('UNLINK', name)
  return true
end

-- A cursor means nothing after a restart or a failover, so passes go on until two find no job.
local function move_jobs(cursor, passes_left)
  local moved = 0
  for _ = 1, 20 do
    local following, names = unpack(call('SCAN', cursor, 'MATCH', OLD_JOB .. '*', 'COUNT', 100))
    for _, name in ipairs(names) do
      passes_left = 3
      if steps_left <= 0 or not move_job(name) then following = nil break end
      moved = moved + 1
    end
    cursor, passes_left = following or cursor, passes_left - (following == '0' and 1 or 0)
    if steps_left <= 0 or passes_left == 0 then break end
  end
  call('HSET', PROGRESS, 'cursor', cursor, 'passes_left', passes_left)
  if passes_left == 0 then call('DEL', PROGRESS) end
  return moved
end

-- They keep their ids, which are in cursors and in notifiers' places. Says whether there were any.
local function move_events()
  local ids = {}
  while steps_left > 0 do
    local some = call('XRANGE', OLD_EVENTS, ids[1] and '(' .. ids[#ids] or '-', '+', 'COUNT', 16)
    for _, event in ipairs(some) do
      local lines, id, listed = {}, match(event[2][2], '^(%S+) (.*)')
      for line in string.gmatch(event[2][4] .. '\n', '([^\n]*)\n') do lines[#lines + 1] = line end
      local old = named(EVENT_FIELDS, lines)
      old.listed = listed ~= '' and listed or nil
      local job, public = job_of(id, old)
      local corrected = select(2, counts_of(old)) and load_job(id)
      if corrected and corrected.finished == job.finished then job.counts = corrected.counts end
      add_event(event[1], job, header_of(job), public)
      ids[#ids + 1], steps_left = event[1], steps_left - 1 - #public / 4096
    end
    if #some < 16 then break end
  end
  return #ids > 0 and call('XDEL', OLD_EVENTS, unpack(ids))
end

-- Takes the next step. Gives the number of jobs that it moved, or nothing if the format is 3; or a
-- job and its number of chunks, for the caller to count its verdicts and come back with `counts`.
function ops.migrate(id, counts)
  if not version or version == '3' then return nil end
  even_if_full()
  steps_left = steps_left / 2  -- Moving a job takes more commands than changing a chunk.
  if version == '0' then return fence() or 0 end
  local job = id and call('ZREM', MISCOUNTED, id) == 1 and load_job(id)
  if job and counts ~= '' then
    job.counts = counts
    save(job, 'KEEPTTL')
  end
  local cursor, passes_left = unpack(call('HMGET', PROGRESS, 'cursor', 'passes_left'))
  if cursor then return move_jobs(cursor, passes_left) end
  if call('EXISTS', MISCOUNTED) == 1 then return {first_of(MISCOUNTED)} end
  if move_events() then return 0 end
  call('UNLINK', OLD_EVENTS)
  call('SET', VERSION, '3')
  return 0
end
