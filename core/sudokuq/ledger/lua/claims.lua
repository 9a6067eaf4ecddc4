-- What workers do. A claim is stored as its time, its chunks' attempts before it, and its chunks.
local function read_claim(claim)
  return match(call('HGET', CLAIMS, claim) or '', '^(%d+) (%d+) (.*)')
end

local function end_claim(claim)
  call('HDEL', CLAIMS, claim)
  call('ZREM', DEADLINES, claim)
end

-- Of these chunks, those whose jobs go on, and their jobs' records.
local function start(chunks)
  local names, live, work, started, count = {}, {}, {}, {}, 0
  if #chunks == 0 then return live, work end
  for at = 1, #chunks do names[at] = JOB .. split_chunk(chunks[at]) end
  local records = call('MGET', unpack(names))
  for at = 1, #chunks do
    local record = records[at]
    local state = record and sub(record, 1, #'running')
    if state == 'queued ' then append(started, names[at], 'running' .. sub(record, #state)) end
    if state == 'queued ' or state == 'running' then
      count = count + 1
      live[count], work[count] = chunks[at], record
    end
  end
  if #started > 0 then call('MSET', unpack(started)) end
  return live, work
end

-- Chooses a worker's next work from the lanes in turn, and leases it. Repeating a claim gives the
-- same chunks. Gives when to claim again ('now', 'soon' or 'no'), the chunks and their records.
function ops.claim(claim, lease, most, may_return)
  even_if_full()
  local earlier = select(3, read_claim(claim))
  if earlier or most == '0' then return {'no', start(words(earlier or ''))} end
  local chunks, attempts
  for _, lane in ipairs(lane_served == 'small' and {'bulk', 'small'} or LANES) do
    chunks, attempts = dequeue(lane, most + 0)
    if #chunks > 0 then
      if lane_served ~= lane then remember('served', lane) end
      break
    end
  end
  local live, work = start(chunks)
  if #live > 0 then
    call('HSET', CLAIMS, claim, string.format('%d %d ', now, attempts) .. table.concat(live, ' '))
    call('ZADD', DEADLINES, digits(now + lease), claim)
  end
  -- Going on spares a Celery message, but a plain task has to have its turn too. Small jobs that
  -- come together are likely to be followed by more, so their taker is asked back in any case.
  local returns = #chunks > 0 and may_return == '1' and call('EXISTS', TASKS) == 0
  local gathers, waiting = returns and #chunks > 1, backlog.small.queued + backlog.bulk.queued
  expect_a_claim(gathers)
  unmatched.small, unmatched.bulk = 1, 1  -- The caller may have taken a wake-up of either lane.
  return {returns and waiting > 0 and 'now' or gathers and 'soon' or 'no', live, work}
end

-- Stores verdicts and adds their counts. A chunk that is not open is skipped, so whoever commits
-- first wins, and a late or repeated commit changes nothing.
-- Rows: chunk, counts, verdicts. Gives the jobs that ended as failed.
function ops.commit(claim, ...)
  even_if_full()
  local rows, chunks, names, failed = {...}, {}, {}, {}
  for at = 1, #rows / 3 do
    chunks[at], names[at] = rows[3 * at - 2], JOB .. split_chunk(rows[3 * at - 2])
  end
  -- Only if every chunk of it is here. Otherwise it runs out, and the sweeper sees to the rest.
  local in_time = select(3, read_claim(claim)) == table.concat(chunks, ' ')
  if in_time then end_claim(claim) end
  local records, job = call('MGET', unpack(names)), nil
  for at = 1, #chunks do
    local id, number = split_chunk(chunks[at])
    job = parse(id, records[at], job)
    if is_live(job) and close_entry(job, number) then
      if not in_time then withdraw(job.lane, job.owner, chunks[at]) end
      replace_boards(job, number, rows[3 * at])
      add_counts(job, rows[3 * at - 1])
      end_or_save(job)
      if job.state == 'failed' then failed[#failed + 1] = job.id end
    end
  end
  return failed
end

-- Says that the holders of these 'claims' or 'uploads' are alive. One that is over stays so.
function ops.renew(kind, ids, lease)
  even_if_full()
  for _, id in ipairs(words(ids)) do
    call('ZADD', kind == 'claims' and DEADLINES or UPLOADS, 'XX', digits(now + lease), id)
  end
end
