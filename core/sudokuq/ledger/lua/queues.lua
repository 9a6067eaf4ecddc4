-- The queues that chunks wait in: one for each lane and owner. In each lane the owners take turns.
-- A new small job is scored by its time, a new bulk chunk by its turn, and a chunk that is sent
-- again by minus its attempts, which puts it first.
local TURN = 2 ^ 22
-- For each lane whose wake-ups may be too few or too many: how many to send if it has none.
local unmatched = {}

local function queue_of(lane, owner)
  return QUEUE .. lane .. ':' .. owner
end

local function count_queued(lane, more)
  backlog[lane].queued = math.max(backlog[lane].queued + more, 0)
  changed_lanes[lane], unmatched[lane] = true, unmatched[lane] or 1
end

-- Takes scores and chunks, as ZADD does.
local function enqueue(lane, owner, ...)
  count_queued(lane, call('ZADD', queue_of(lane, owner), ...))
  call('ZADD', TURNS .. lane, 'NX', digits(now_us), owner)
end

-- For a score that is no time.
local function enqueue_at(lane, owner, score, chunk)
  enqueue(lane, owner, digits(score), chunk)
  call('ZADD', ARRIVALS, digits(now_us), chunk)
end

-- A job's chunks are a TURN apart, and its first is less than that behind the head of the queue.
-- So a new job waits for at most one chunk of each running job. Adding the queue's length keeps
-- jobs that come together in order. Gives the score, which the job's next chunk may be told.
local function enqueue_in_turn(owner, id, number, previous)
  local queue = queue_of('bulk', owner)
  local head = first_untried(queue) or 0
  previous = previous or call('ZSCORE', queue, id .. ':' .. number - 1) or -TURN
  local score = math.max(head + TURN / 2 + call('ZCARD', queue), previous + TURN)
  enqueue_at('bulk', owner, score, id .. ':' .. number)
  return score
end

-- Takes a chunk out of its queue, if it is there.
local function withdraw(lane, owner, chunk)
  if call('ZREM', queue_of(lane, owner), chunk) == 0 then return end
  count_queued(lane, -1)
  call('ZREM', ARRIVALS, chunk)
  if call('EXISTS', queue_of(lane, owner)) == 0 then call('ZREM', TURNS .. lane, owner) end
end

-- The next chunks, and how often they have been tried. Small jobs go together, in equal parts from
-- the owners. A chunk that was tried before goes alone, so that a poisonous one fails no other.
local function dequeue(lane, most)
  local taken, owners = {}, call('ZRANGE', TURNS .. lane, '0', digits(most - 1))
  for at, owner in ipairs(owners) do
    local queue = queue_of(lane, owner)
    local first, score = first_of(queue)
    local goes_alone = first and (lane == 'bulk' or score <= 0)
    if goes_alone and #taken > 0 then break end
    local last = goes_alone and '0' or digits(math.ceil((most - #taken) / (#owners - at + 1)) - 1)
    for _, chunk in ipairs(call('ZRANGE', queue, '0', last)) do taken[#taken + 1] = chunk end
    count_queued(lane, -call('ZREMRANGEBYRANK', queue, '0', last))
    if call('EXISTS', queue) == 1 then
      call('ZADD', TURNS .. lane, digits(now_us), owner)
    else
      call('ZREM', TURNS .. lane, owner)
    end
    if goes_alone then
      call('ZREM', ARRIVALS, first)
      return taken, math.max(-score, 0)
    end
  end
  return taken, 0
end

-- On a cluster Celery's lists are in another slot, so the caller tells the hub. See partitions.py.
afterwards[#afterwards + 1] = function()
  if not next(unmatched) then return end
  local claims = {small = math.ceil(backlog.small.queued / CLAIM_SIZE), bulk = backlog.bulk.queued}
  if ON_CLUSTER then
    load = {now_us, claims.small, claims.bulk, math.max(unmatched.small or 1, unmatched.bulk or 1)}
  else
    for lane, fewest in pairs(unmatched) do match_wake_ups(lane, claims[lane], fewest) end
  end
end
