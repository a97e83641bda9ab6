-- Decides a batch of calls and refunds in order. Each key is read once, before its first use, and written once, last.
--
-- ARGV[1], big-endian, as ScriptCall.java writes it:
--   the number of limits, then each: strategy, shadow, max, capacity, window, penalty, max-wait, calendar ends
--   then steps: a count of claims that pass or fail together, and those claims; or 0, one claim, and a stamp to refund
--   a claim is: its limit, its key, its penalty's key or 0, its cost, and how many equal calls in a row it stands for
-- The reply has, for each claim of a call: how many of those calls fit, remaining, retry, reset, stamp.
local request, decode, encode = ARGV[1], struct.unpack, struct.pack
local KEYS, stored = KEYS, call('MGET', unpack(KEYS))
local limits, counters, writers, reply, replies = {}, {}, {}, {}, 0

local limit_count, position = decode('>H', request)
for i = 1, limit_count do
  local strategy, shadow, most, capacity, window, penalty, max_wait, ends, new_end, calendar_end
  strategy, shadow, most, capacity, window, penalty, max_wait, ends, position = decode('>c1BdddddB', request, position)
  for _ = 1, ends do -- of the calendar's ends around now, Redis's clock picks one
    calendar_end, position = decode('>d', request, position)
    new_end = new_end or calendar_end > now and calendar_end
  end
  limits[i] = {
    strategy = strategies[strategy], shadow = shadow == 1, max = most, capacity = capacity,
    window = window, new_end = new_end or now + window, penalty = penalty, max_wait = max_wait,
  }
end

-- A penalty is a key of its own, whose value is its end in epoch milliseconds.
local function write_penalty(key, penalty)
  if penalty.ends <= now then
    return call('DEL', key)
  end
  call('SET', key, format('%d', penalty.ends), 'PXAT', format('%d', penalty.ends))
end

-- Reads the next claim. It has no room while its key's penalty lasts.
local function next_claim()
  local limit, key, penalty_key, cost, calls
  limit, key, penalty_key, cost, calls, position = decode('>HHHdB', request, position)
  limit = limits[limit]
  local strategy, counter, penalty = limit.strategy, counters[key], counters[penalty_key]
  if not counter then
    counter = strategy.read(KEYS[key], stored[key], limit)
    counters[key], writers[key] = counter, strategy.write
  end
  if penalty_key > 0 and not penalty then
    local ends = tonumber(match(stored[penalty_key] or '', '^%d+$')) or 0
    penalty = { ends = min(ends, now + limit.penalty), changed = ends > now + limit.penalty }
    counters[penalty_key], writers[penalty_key] = penalty, write_penalty
  end
  local room = penalty and penalty.ends > now and 0 or strategy.room(counter, limit)
  return limit, strategy, counter, cost, room > 0 and room or 0, penalty, calls
end

local length, byte = #request, string.byte
while position <= length do
  local claims, admitted = byte(request, position), true
  position = position + 1
  if claims == 0 then
    local limit, strategy, counter, cost = next_claim()
    local stamp
    stamp, position = decode('>d', request, position)
    strategy.give(counter, limit, cost, stamp)
  elseif claims > 1 then -- look at all of them before taking any
    local start = position
    for _ = 1, claims do
      local limit, _, _, cost, room = next_claim()
      admitted = admitted and (cost <= room or limit.shadow)
    end
    position = start
  end

  for _ = 1, claims do
    local limit, strategy, counter, cost, room, penalty, calls = next_claim()
    local fits, retry, stamp = cost <= room, 0, 0
    if fits and calls > 1 then
      calls = min(calls, floor(room / cost))
      cost = cost * calls
    end
    if fits and admitted and cost > 0 then
      stamp = strategy.take(counter, limit, cost)
      counter.changed, room = true, room - cost
    end
    if not fits or room == 0 then
      retry = strategy.wait(counter, limit, fits and 1 or cost)
    end
    local reset = strategy.wait(counter, limit, limit.capacity)
    if penalty then
      if not fits and penalty.ends <= now and retry > limit.max_wait then
        penalty.ends, penalty.changed, room = now + limit.penalty, true, 0
      end
      retry, reset = max(retry, penalty.ends - now), max(reset, penalty.ends - now)
    end
    replies = replies + 1
    reply[replies] = encode('>Bdddd', fits and calls or 0, room, retry, reset, stamp)
  end
end

-- A key that nothing changed is still written if it has lost its TTL.
for i = 1, #KEYS do
  if counters[i].changed or call('PTTL', KEYS[i]) == -1 then
    writers[i](KEYS[i], counters[i])
  end
end

return table.concat(reply)
