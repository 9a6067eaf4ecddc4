-- Changes to the totals, gathered so that a batch writes each once.
--@include base
local tallies = {}

local function tally(name, amount)
  tallies[name] = (tallies[name] or 0) + amount
end

-- A chunk joins (1) or leaves (-1) the backlog.
local function tally_backlog(entry, sign)
  tally('chunks:' .. entry.lane, sign)
  tally('boards:' .. entry.lane, sign * entry.boards)
  tally('bytes:' .. entry.lane, sign * entry.bytes)
end

local function write_tallies()
  for name, amount in pairs(tallies) do
    if amount ~= 0 then call('HINCRBY', TOTALS, name, digits(amount)) end
  end
end
