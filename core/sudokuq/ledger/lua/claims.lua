-- What workers do. A claim is stored as its time, its chunks' attempts before it, and its chunks.
local function read_claim(claim)
  return match(call('HGET', CLAIMS, claim) or '', '^(%d+) (%d+) (.*)')
end

local function end_claim(claim)
  call('HDEL', CLAIMS, claim)
  call('ZREM', DEADLINES, claim)
end

-- For a chunk whose job was evicted, or has gone.
local function drop_orphan(chunk)
  local id = split_chunk(chunk)
  call('UNLINK', BOARDS .. chunk, LABELS .. chunk, ABOUT .. id, CHUNKS .. id)
end

-- Of these chunks, those whose jobs go on; and each of those followed by its job's record.
local function start(chunks)
  local names, live, work, started = {}, {}, {}, {}
  for at, chunk in ipairs(chunks) do names[at] = JOB .. match(chunk, '^[^:]*') end
  for at, record in ipairs(#names > 0 and call('MGET', unpack(names)) or {}) do
    local state = record and match(record, '^%a+')
    if state == 'queued' then append(started, names[at], 'running' .. string.sub(record, 7)) end
    if state == 'queued' or state == 'running' then
      live[#live + 1] = chunks[at]
      append(work, chunks[at], record)
    end
    if not record then drop_orphan(chunks[at]) end
  end
  if #started > 0 then call('MSET', unpack(started)) end
  return live, work
end

-- Chooses a worker's next work from the lanes in turn, and leases it. Repeating a claim gives the
-- same chunks. Gives the work, and when to claim again: 'now', 'soon' or 'no'.
function ops.claim(claim, lease, most, may_return)
  even_if_full()
  local earlier = select(3, read_claim(claim))
  if earlier or most == '0' then return {select(2, start(words(earlier or ''))), 'no'} end
  local chunks, attempts
  for _, lane in ipairs(totals[5] == 'small' and {'bulk', 'small'} or LANES) do
    chunks, attempts = dequeue(lane, most + 0)
    if #chunks > 0 then
      if totals[5] ~= lane then remember('served', lane) end
      break
    end
  end
  local live, work = start(chunks)
  if #live > 0 then
    call('HSET', CLAIMS, claim, string.format('%d %d ', now, attempts) .. table.concat(live, ' '))
    call('ZADD', DEADLINES, digits(now + lease), claim)
  end
  -- Going on spares a Celery message, but a plain task has to have its turn too. Small jobs that
  -- come together are likely to be followed by more, so their taker is asked back even if none wait.
  local returns = #chunks > 0 and may_return == '1' and call('EXISTS', '$tasks') == 0
  local gathers, waiting = returns and #chunks > 1, backlog.small.queued + backlog.bulk.queued
  expect_a_claim(gathers)
  unmatched.small, unmatched.bulk = 1, 1  -- The caller may have taken a wake-up of either lane.
  return {work, returns and waiting > 0 and 'now' or gathers and 'soon' or 'no'}
end

-- Stores verdicts and adds their counts. A chunk that is not open is skipped, so whoever commits
-- first wins, and a late or repeated commit changes nothing.
-- Rows: chunk, counts, verdicts. Gives the jobs that ended as failed.
function ops.commit(claim, ...)
  even_if_full()
  local rows, chunks, ids, numbers, names, failed = {...}, {}, {}, {}, {}, {}
  for at = 1, #rows / 3 do
    chunks[at] = rows[3 * at - 2]
    ids[at], numbers[at] = split_chunk(chunks[at])
    names[at] = JOB .. ids[at]
  end
  -- Only if every chunk of it is here. Otherwise it runs out, and the sweeper sees to the rest.
  local in_time = select(3, read_claim(claim)) == table.concat(chunks, ' ')
  if in_time then end_claim(claim) end
  for at, record in ipairs(call('MGET', unpack(names))) do
    local job = parse(ids[at], record)
    if is_live(job) and close_entry(job, numbers[at]) then
      if not in_time then withdraw(lane_of(job), owner_in(job.tags), chunks[at]) end
      replace_boards(job, numbers[at], rows[3 * at])
      add_counts(job, rows[3 * at - 1])
      end_or_save(job)
      if job.state == 'failed' then failed[#failed + 1] = job.id end
    end
    if not job then drop_orphan(chunks[at]) end
  end
  return failed
end

-- Says that the holders of these claims are alive. A claim that is over stays so.
function ops.renew(claims, lease)
  even_if_full()
  for _, claim in ipairs(words(claims)) do
    call('ZADD', DEADLINES, 'XX', digits(now + lease), claim)
  end
end
