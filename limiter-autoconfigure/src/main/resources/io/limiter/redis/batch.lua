-- Decides a batch of calls and refunds in order. Each key is read once, before its first use, and written once, last.
--
-- ARGV[1], big-endian, as ScriptCall.java writes it:
--   the number of limits, then each: strategy, shadow, max, capacity, window, penalty, max-wait, calendar ends
--   then steps: a count of claims that pass or fail together, and those claims; or 0, one claim, and a stamp to refund
--   a claim is: its limit, its key, its penalty's key or 0, its cost
-- The reply has, for each claim of a call: allowed, remaining, retry, reset, stamp.
local request, decode, encode = ARGV[1], struct.unpack, struct.pack
local stored = call('MGET', unpack(KEYS))
local limits, counters, penalties, reply, replies = {}, {}, {}, {}, 0

local limit_count, position = decode('>H', request)
for i = 1, limit_count do
  local strategy, shadow, most, capacity, window, penalty, max_wait, end_count
  strategy, shadow, most, capacity, window, penalty, max_wait, end_count, position =
    decode('>c1BdddddB', request, position)
  local ends = end_count > 0 and {}
  for j = 1, end_count do
    ends[j], position = decode('>d', request, position)
  end
  limits[i] = {
    strategy = strategies[strategy], shadow = shadow == 1, max = most, capacity = capacity,
    window = window, penalty = penalty, max_wait = max_wait, ends = ends,
  }
end

local owners = {}

-- Reads the next claim. `penalty` holds when the key's penalty ends, and `room` is 0 until then.
local function next_claim()
  local limit, key, penalty_key, cost
  limit, key, penalty_key, cost, position = decode('>HHHd', request, position)
  limit = limits[limit]
  local strategy, counter, penalty = limit.strategy, counters[key], penalties[penalty_key]
  if not counter then
    counter = strategy.read(KEYS[key], stored[key], limit)
    counters[key], owners[key] = counter, strategy
  end
  if penalty_key > 0 and not penalty then
    local ends = tonumber(string.match(stored[penalty_key] or '', '^%d+$')) or 0
    penalty = { ends = min(ends, now + limit.penalty), changed = ends > now + limit.penalty }
    penalties[penalty_key] = penalty
  end
  local room = penalty and penalty.ends > now and 0 or strategy.room(counter, limit)
  return limit, strategy, counter, cost, room > 0 and room or 0, penalty
end

local function all_fit(claims)
  local start, fit = position, true
  for _ = 1, claims do
    local limit, _, _, cost, room = next_claim()
    fit = fit and (cost <= room or limit.shadow)
  end
  position = start
  return fit
end

local function decide(admitted)
  local limit, strategy, counter, cost, room, penalty = next_claim()
  local fits, retry, stamp = cost <= room, 0, 0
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
  reply[replies] = encode('>Bdddd', fits and 1 or 0, room, retry, reset, stamp)
end

while position <= #request do
  local claims = string.byte(request, position)
  position = position + 1
  if claims == 0 then
    local limit, strategy, counter, cost = next_claim()
    local stamp
    stamp, position = decode('>d', request, position)
    strategy.give(counter, limit, cost, stamp)
  else
    local admitted = claims == 1 or all_fit(claims)
    for _ = 1, claims do
      decide(admitted)
    end
  end
end

-- A key that nothing changed is still written if it has lost its TTL.
for i = 1, #KEYS do
  local state = counters[i] or penalties[i]
  if state.changed or call('PTTL', KEYS[i]) == -1 then
    if owners[i] then
      owners[i].write(KEYS[i], state)
    elseif state.ends > now then
      call('SET', KEYS[i], format('%d', state.ends), 'PXAT', format('%d', state.ends))
    else
      call('DEL', KEYS[i])
    end
  end
end

return table.concat(reply)
