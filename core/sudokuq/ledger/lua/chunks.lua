-- Where a chunk lives: a small job's is in its record, and any other in keys of its own, with an
-- entry `e<number>` in the job's CHUNKS until it is checked, or `g<number>` once it is given up.

-- What one call may do. A chunk is a step, and so is freeing each BYTES_A_STEP.
local STEPS_A_CALL, BYTES_A_STEP = 256, 32768
local steps_left = STEPS_A_CALL

local function name_of(job, number)
  return job.lane == 'bulk' and job.id .. ':' .. number or job.id
end

local function split_chunk(chunk)
  local colon = find(chunk, ':', 1, true)
  if colon then return sub(chunk, 1, colon - 1), sub(chunk, colon + 1) + 0 end
  return chunk, 0
end

local function keys_of_chunk(job, number)
  local chunk = job.id .. ':' .. number
  return {BOARDS .. chunk, LABELS .. chunk, VERDICTS .. chunk}
end

-- Gives the bytes that it held.
local function free(key)
  local bytes = call('STRLEN', key)
  call('DEL', key)
  steps_left = steps_left - bytes / BYTES_A_STEP
  return bytes
end

-- The boards and the bytes of a chunk that has an entry of this kind.
local function entry_of(job, kind, number)
  if job.lane == 'bulk' then
    return match(call('HGET', CHUNKS .. job.id, kind .. number) or '', '(%d+) (%d+)')
  end
  if kind == 'g' or job.open ~= '0' then return job.total, job.bytes end
end

-- An open chunk leaves the backlog. Says whether it was open.
local function close_entry(job, number, gives_up)
  local boards, bytes = entry_of(job, 'e', number)
  if not boards then return false end
  if job.lane == 'bulk' then
    call('HDEL', CHUNKS .. job.id, 'e' .. number)
    if gives_up then call('HSET', CHUNKS .. job.id, 'g' .. number, boards .. ' ' .. bytes) end
  end
  tally_backlog(job.lane, job.owner, boards, bytes, -1)
  job.open = job.open == '1' and '0' or digits(job.open - 1)
  return true
end

-- A chunk joins the backlog and its queue. `previous` is what this gave for the job's last one.
local function open_entry(job, number, boards, bytes, previous)
  tally_backlog(job.lane, job.owner, boards, bytes, 1)
  steps_left = steps_left - 3
  if job.lane == 'small' then return enqueue('small', job.owner, digits(now_us), job.id) end
  call('HDEL', CHUNKS .. job.id, 'g' .. number)
  call('HSET', CHUNKS .. job.id, 'e' .. number, boards .. ' ' .. bytes)
  return enqueue_in_turn(job.owner, job.id, number, previous)
end

-- With its verdicts, or with '' if it will have none.
local function replace_boards(job, number, verdicts)
  local freed
  if job.lane == 'bulk' then
    local chunk = job.id .. ':' .. number
    freed = free(BOARDS .. chunk)
    if verdicts ~= '' then call('SET', VERDICTS .. chunk, verdicts) end
    -- The first chunk's labels have the job's heading.
    if verdicts == '' and number > 0 then freed = freed + free(LABELS .. chunk) end
  else
    freed, job.payload = #job.payload, verdicts
  end
  if job.owner ~= ANY then
    job.bytes = digits(job.bytes + #verdicts - freed)
    tally_memory(job.owner, #verdicts - freed)
  end
end

local COUNTS, NO_COUNTS = {'valid', 'invalid', 'malformed', 'solved', 'unchecked'}, '0 0 0 0 0'
-- Most chunks of a call have the same counts. `chunks` says how many have been committed with them.
local known_counts = {}

local function read_counts(text)
  if not known_counts[text] then
    local found = words(text)
    found.checked, found.chunks = digits(found[1] + found[2] + found[3] + found[5]), 0
    known_counts[text] = found
  end
  return known_counts[text]
end

local function add_counts(job, text)
  local more = read_counts(text)
  more.chunks = more.chunks + 1
  if job.counts ~= NO_COUNTS then
    local sums = words(job.counts)
    for at = 1, #sums do sums[at] = digits(sums[at] + more[at]) end
    text = table.concat(sums, ' ')
  end
  job.counts = text
end

afterwards[#afterwards + 1] = function()
  for _, counts in pairs(known_counts) do
    for at, name in ipairs(COUNTS) do tally(name, counts[at] * counts.chunks) end
  end
end
