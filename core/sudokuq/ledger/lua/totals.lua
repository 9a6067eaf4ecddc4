-- Changes to the totals and to owners' accounts, gathered so that a call writes each once.
local fields, tallies, accounts, changed_lanes = {}, {}, {}, {}

-- A full Redis judges a script by its first write, and allows a removal. So an operation that makes
-- room, or keeps work alive, starts with this and runs even then.
local function even_if_full()
  call('DEL', PROBE)
end

-- Fails on a replica, and for a format that is not ours.
function ops.probe()
  even_if_full()
end

local function remember(name, value)
  append(fields, name, value)
end

local function tally(name, amount)
  tallies[name] = (tallies[name] or 0) + amount
end

local function owner_in(tags)
  return tags ~= '' and match(tags, ' (o%x+)') or ANY
end

-- A named owner's bytes: those that wait in each lane, and all that it has in `memory`.
local function read_account(text)
  local small, bulk, memory = match(text or '0 0 0', '(%S+) (%S+) (%S+)')
  return {
    -- An evicted job is never taken off, and would count for good.
    small = math.min(small + 0, backlog.small.bytes),
    bulk = math.min(bulk + 0, backlog.bulk.bytes),
    memory = memory + 0,
  }
end

-- Gives the bytes of each of these owners. Those of ANY are everyone's.
function ops.usage(...)
  local found, everyone = {}, {small = backlog.small.bytes, bulk = backlog.bulk.bytes, memory = 0}
  for at, owner in ipairs({...}) do
    local its = owner == ANY and everyone or read_account(call('HGET', OWNERS, owner))
    found[at] = {its.small, its.bulk, its.memory}
  end
  return found
end

local function account_of(owner)
  if not accounts[owner] then
    local text = call('HGET', OWNERS, owner)
    accounts[owner] = read_account(text)
    accounts[owner].stored = text or '0 0 0'
  end
  return accounts[owner]
end

local function tally_memory(owner, bytes)
  if owner == ANY then return end
  local account = account_of(owner)
  account.memory = account.memory + bytes
end

-- A chunk joins (1) or leaves (-1) the backlog.
local function tally_backlog(lane, owner, boards, bytes, sign)
  if owner ~= ANY then
    local account = account_of(owner)
    account[lane] = account[lane] + sign * bytes
  end
  local its = backlog[lane]
  its.chunks, its.boards = its.chunks + sign, its.boards + sign * boards
  its.bytes, changed_lanes[lane] = its.bytes + sign * bytes, true
end

afterwards[#afterwards + 1] = function()
  for lane in pairs(changed_lanes) do
    local its = backlog[lane]
    remember(lane, string.format('%d %d %d %d', its.chunks, its.boards, its.bytes, its.queued))
  end
  if has_stepped_back then
    remember('offset', digits(offset))
    remember('gap_ended', digits(now))  -- The step may have hidden an outage.
  end
  if #fields > 0 then
    call('HSET', TOTALS, unpack(fields))
    if not version then call('SET', VERSION, FORMAT) end
  end
  for name, amount in pairs(tallies) do
    if amount ~= 0 then call('HINCRBY', TOTALS, name, digits(amount)) end
  end
  for owner, its in pairs(accounts) do
    local text = string.format('%d %d %d', its.small, its.bulk, its.memory)
    if text ~= its.stored and its.memory > 0 then call('HSET', OWNERS, owner, text) end
    if text ~= its.stored and its.memory <= 0 then call('HDEL', OWNERS, owner) end
  end
end
