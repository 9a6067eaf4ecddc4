-- A worker's heartbeat, and seeing to whatever was left undone.

-- Calls that Redis held up land about this soon after its return.
local AFTER_OUTAGE_MS = 1000

-- Nobody could renew anything during a gap, so what ran out in it gets some more time.
local function prolong(deadlines, grace)
  local until_when = digits(now + grace)
  for _, member in ipairs(call('ZRANGEBYSCORE', deadlines, digits(swept), until_when)) do
    call('ZADD', deadlines, until_when, member)
  end
end

-- A gap is a time in which no worker swept. It was an outage of Redis if a worker lived through
-- it; otherwise there may just have been no workers. Gives when the latest outage ended.
local function record_sweep(previous, shortest_gap, lease, upload_lease)
  local times = call('HMGET', TOTALS, 'gap_ended', 'outage_ended')
  local gap_ended, outage_ended = tonumber(times[1]) or 0, tonumber(times[2]) or 0
  if now - swept > shortest_gap or has_stepped_back then
    -- Not twice in a row, or workers that are always late would recover nothing.
    if swept ~= gap_ended then prolong(DEADLINES, math.min(lease, AFTER_OUTAGE_MS)) end
    prolong(UPLOADS, upload_lease + AFTER_OUTAGE_MS)
    gap_ended = now
  end
  if previous and previous < gap_ended then outage_ended = gap_ended end
  remember('swept', digits(now))
  remember('gap_ended', digits(gap_ended))
  remember('outage_ended', digits(outage_ended))
  return outage_ended
end

-- A claim that an outage broke costs no attempt.
local function recover(claim, outage_ended, most_attempts, report)
  local claimed, attempts, chunks = read_claim(claim)
  end_claim(claim)
  if not claimed then return end
  attempts = attempts + (claimed + 0 <= outage_ended + AFTER_OUTAGE_MS and 0 or 1)
  for _, chunk in ipairs(words(chunks)) do
    local id, number = split_chunk(chunk)
    local job = load_job(id)
    if is_live(job) and attempts >= most_attempts and close_entry(job, number, true) then
      report('given_up', chunk)
      end_or_save(job)
      if job.state == 'failed' then report('failed', id) end
    elseif is_live(job) and entry_of(job, 'e', number) then
      enqueue_at(job.lane, job.owner, -attempts, chunk)
      tally('resent', 1)
      report('resent', chunk)
    end
    steps_left = steps_left - 3
  end
end

-- Evicted keys can leave figures that no chunk stands behind, which would block producers for good.
local function mend_backlog()
  local is_idle = call('EXISTS', TURNS .. 'small', TURNS .. 'bulk', DEADLINES, CHANGING) == 0
  for _, lane in ipairs(LANES) do
    if is_idle then backlog[lane] = read_lane() end
    local its = backlog[lane]
    its.queued = call('EXISTS', TURNS .. lane) * math.max(its.queued, 1)
    -- A worker that cannot do the work may take its wake-up, so every worker is sent one.
    changed_lanes[lane], unmatched[lane] = true, math.max(live_workers(), 1)
  end
end

-- The worker counts for `alive` ms, which is 0 unless it is consuming. `previous` is when it last
-- swept, or ''. Gives the time, {event, chunk or job} for each thing that happened, those of
-- the worker's `claims` that still hold, and whether more is left to do.
function ops.sweep(worker, alive, previous, claims, shortest_gap, lease, upload_lease,
    most_attempts, events_ttl)
  even_if_full()
  local NOW, happened, holding = digits(now), {}, {}

  local function report(event, subject)
    happened[#happened + 1] = {event, subject}
  end

  local function for_each_up_to(sorted_set, score, action)
    for _, member in ipairs(call('ZRANGEBYSCORE', sorted_set, '-inf', score, 'LIMIT', 0, 256)) do
      if steps_left > 0 then action(member) end
      steps_left = steps_left - 1
    end
  end

  for _, claim in ipairs(words(claims)) do
    if (call('ZSCORE', DEADLINES, claim) or 0) + 0 > now then holding[#holding + 1] = claim end
  end
  call('ZREMRANGEBYSCORE', WORKERS, '-inf', NOW)
  if alive ~= '0' then call('ZADD', WORKERS, digits(now + alive), worker) end
  local outage_ended = record_sweep(tonumber(previous), shortest_gap + 0, lease + 0, upload_lease)
  for_each_up_to(DEADLINES, NOW, function(claim)
    recover(claim, outage_ended, most_attempts + 0, report)
  end)
  for_each_up_to(UPLOADS, NOW, function(id)
    ops.change('discard', id)
    report('abandoned', id)
  end)
  for_each_up_to(CHANGING, '+inf', function(id) ops.change('go_on', id) end)
  if steps_left > 0 then trim_events(events_ttl) end
  if steps_left > 0 then forget_expired() end
  mend_backlog()
  return {now, happened, holding, steps_left <= 0}
end

function ops.sign_off(worker)
  call('ZREM', WORKERS, worker)
end
