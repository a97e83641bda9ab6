-- Decides as the limit's strategy does, except that a refusal starts a penalty, during which nothing has room.
-- A penalty is a key of its own, whose value is its end in epoch milliseconds. A provider's pause is stored as one.
local function with_penalty(penalty_key)
  return function(key, limit, cost, calls, charge)
    local stored_end = tonumber(match(stored[penalty_key] or '', '^%d+$')) or 0
    -- A running penalty stands, even if this instance's is shorter. One that has lost its TTL may be anything.
    local lost_ttl = call('PTTL', KEYS[penalty_key]) == -1
    local ends = lost_ttl and min(stored_end, now + limit.penalty) or stored_end
    local fitting, room, retry, reset, stamp = limit.strategy.decide(key, limit, cost, calls, charge and ends <= now)
    if ends > now then
      fitting, room = cost == 0 and calls or 0, 0
    elseif fitting == 0 and limit.penalty > 0 and retry > limit.max_wait then
      ends, room = now + limit.penalty, 0
    end
    if ends ~= stored_end or lost_ttl then
      stored[penalty_key] = format('%d', ends)
      if ends > now then
        call('SET', KEYS[penalty_key], stored[penalty_key], 'PXAT', stored[penalty_key])
      else
        write_checked('XX', 'DEL', KEYS[penalty_key])
      end
    end
    return fitting, room, max(retry, ends - now), max(reset, ends - now), stamp
  end
end

local function pause(penalty_key, millis)
  if now + millis > (tonumber(match(stored[penalty_key] or '', '^%d+$')) or 0) or call('PTTL', KEYS[penalty_key]) == -1 then
    stored[penalty_key] = format('%d', now + millis)
    call('SET', KEYS[penalty_key], stored[penalty_key], 'PXAT', stored[penalty_key])
  end
end
