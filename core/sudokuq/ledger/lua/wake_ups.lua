-- Celery's lists of wake-ups: messages that only make a worker claim. Autoscalers read their
-- lengths, so there is about one for each claim that the waiting work will take.
local WAKE_UP = '{"headers":{"id":"wake-up","task":"' .. WAKE_UP_TASK
  .. '"},"body":"[[],{},{}]","content-type":"application/json","properties":{}}'
local MOST_MESSAGES_A_CALL, CLAIM_EXPECTED_MS = 256, 50

-- A worker that will claim again in a moment stands in for one wake-up for small jobs.
local function expect_a_claim(is_expected)
  local until_when = is_expected and digits(now + CLAIM_EXPECTED_MS) or '0'
  if until_when ~= claim_expected then remember('claim_expected', until_when) end
  claim_expected = until_when
end

-- If the list is empty, at least `fewest` are sent. Dropping stops at a message that is not ours.
local function match_wake_ups(lane, claims, fewest)
  local list = WAKE_UPS .. lane
  local length = call('LLEN', list)
  local missing, expected_in = claims - length, (claim_expected or 0) - now
  if missing > 0 and lane == 'small' and expected_in >= 0 and expected_in <= CLAIM_EXPECTED_MS then
    missing = missing - 1
  end
  if missing > 0 then
    local messages, count = {}, math.max(missing, length == 0 and fewest or 0)
    for at = 1, math.min(count, MOST_MESSAGES_A_CALL) do messages[at] = WAKE_UP end
    call('LPUSH', list, unpack(messages))
  elseif missing < 0 then
    local oldest, dropped = call('LRANGE', list, math.max(missing, -MOST_MESSAGES_A_CALL), -1), 0
    while oldest[#oldest - dropped] == WAKE_UP do dropped = dropped + 1 end
    if dropped > 0 then call('LTRIM', list, 0, -dropped - 1) end
  end
end

-- On a cluster: keep each partition's load, keep Celery's lists as long as all their work needs,
-- and give a worker its turn. Turns go round the lanes, and in each round the partitions.
-- `turn` is '', 'take', 'take and return' or 'leave', and `away` has the numbers of partitions.
-- Rows: partition, stamp, small claims, bulk claims, fewest wake-ups.
-- Gives the partition whose turn it is, or -1, and how many more claims wait.
function ops.hub(partitions, turn, away, ...)
  -- Loads can overtake each other. One that seems older than this has a new master's clock.
  local LATEST_US = 1000000
  even_if_full()
  local rows, count, fewest, stored = {...}, partitions + 0, 1, call('GET', LOADS)
  local stamps, claims, served = {}, {{}, {}}, {0, 0, 0}  -- Each lane's partition, and the lane.
  for at = 1, stored and 0 or count do stamps[at], claims[1][at], claims[2][at] = 0, 0, 0 end
  if stored then stamps, claims, served = cmsgpack.unpack(stored) end
  for row = 1, #rows, 5 do
    local at, stamp = rows[row] + 1, rows[row + 1] + 0
    if stamp >= stamps[at] or stamp < stamps[at] - LATEST_US then
      stamps[at], claims[1][at], claims[2][at] = stamp, rows[row + 2] + 0, rows[row + 3] + 0
      fewest = math.max(fewest, rows[row + 4] + 0)
    end
  end
  -- Their wake-ups would go round for ever. A sweep brings them back.
  for _, number in ipairs(words(away)) do claims[1][number + 1], claims[2][number + 1] = 0, 0 end

  local function take_turn()
    for next_lane = 1, #LANES do
      local lane = (served[3] + next_lane - 1) % #LANES + 1
      for step = 1, count do
        local at = (served[lane] + step - 1) % count + 1
        if claims[lane][at] > 0 then
          claims[lane][at], served[lane], served[3] = claims[lane][at] - 1, at, lane
          return at - 1, LANES[lane]
        end
      end
    end
  end

  local chosen, its_lane, waiting = nil, nil, 0
  if find(turn, 'take') then chosen, its_lane = take_turn() end
  if turn ~= '' then expect_a_claim(its_lane == 'small' and turn == 'take and return') end
  call('SET', LOADS, cmsgpack.pack(stamps, claims, served))
  for at, lane in ipairs(LANES) do
    local sum = 0
    for _, wanted in ipairs(claims[at]) do sum = sum + wanted end
    match_wake_ups(lane, sum, fewest)
    waiting = waiting + sum
  end
  return {chosen or -1, waiting}
end
