-- The index lists jobs. A job has a member `<tag> <stamp><id>` for each of its tags and for ANY,
-- and while it is failed also those with an `f` before them. With one score, they sort as text.
-- This adds them to a list, each after a score, as ZADD takes them.
local function list_places(list, id, stamp, tags, prefix)
  append(list, '0', prefix .. ANY .. ' ' .. stamp .. id)
  if tags == '' then return list end
  for _, tag in ipairs(words(tags)) do append(list, '0', prefix .. tag .. ' ' .. stamp .. id) end
  return list
end

local function unindex(id, stamp, tags, prefix)
  local places = list_places({}, id, stamp, tags, prefix)
  for at = 2, #places, 2 do call('ZREM', INDEX, places[at]) end
end

-- The record of each job and what is about it, as far as they fit. The first always does.
function ops.read_jobs(most_bytes, ...)
  local found, left = {}, most_bytes + 0
  for at, id in ipairs({...}) do
    found[at] = call('MGET', JOB .. id, ABOUT .. id)
    left = left - #(found[at][1] or '') - #(found[at][2] or '')
    if left <= 0 then break end
  end
  return found
end

local function newest_members(tag, since, before, most)
  local prefix = tag .. ' '
  return call('ZRANGE', INDEX, '(' .. prefix .. before, '[' .. prefix .. since,
    'BYLEX', 'REV', 'LIMIT', 0, most)
end

-- The places, `<stamp><id>`, of the newest jobs with a tag between two stamps, whose state starts
-- as given and whose text has each of the fragments. The work is bounded, so it also gives the
-- last place that it looked at, or '' if none is left.
function ops.list(tag, since, before, state, most_looks, most_found, most_bytes, ...)
  local fragments, found, place, bytes_left = {...}, {}, '', most_bytes + 0
  local members = newest_members(tag, since, before, most_looks)
  most_found = most_found + 0
  for _, member in ipairs(members) do
    if #found == most_found or bytes_left <= 0 then return {found, place} end
    place = sub(member, #tag + 2)
    local id = sub(place, #since + 1)
    local stored = call('MGET', JOB .. id, ABOUT .. id)
    local text = stored[2] or stored[1] or ''
    local fits = stored[1] and sub(stored[1], 1, #state) == state
    for at = 1, #fragments do fits = fits and find(text, fragments[at], 1, true) end
    if fits then found[#found + 1] = place end
    bytes_left = bytes_left - #text * math.max(#fragments, 1)
  end
  return {found, #members == most_looks + 0 and place or ''}
end
