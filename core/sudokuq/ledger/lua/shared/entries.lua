-- An unfinished chunk has an entry in its job's hash: e<number>, or g<number> once given up.
-- `claimed` is when a worker took it, or 0.
--@include base
local function read_entry(text)
  local lane, boards, bytes, attempts, claimed = string.match(text, '(%a+) (%d+) (%d+) (%d+) (%d+)')
  return {
    lane = lane, boards = tonumber(boards), bytes = tonumber(bytes),
    attempts = tonumber(attempts), claimed = tonumber(claimed),
  }
end

local function entry_text(e)
  return string.format('%s %d %d %d %d', e.lane, e.boards, e.bytes, e.attempts, e.claimed)
end

local function split_chunk(chunk)
  return string.match(chunk, '(.*):(%d+)')
end
