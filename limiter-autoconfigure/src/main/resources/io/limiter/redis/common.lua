-- Scripts.java joins a script from clock.lua, this file, the parts that a batch needs, penalty.lua and batch.lua.
-- Redis runs all of that text for each batch, so each function and table that is declared costs a lone call time.
--
-- A strategy is two functions. `key` is an index into KEYS. `limit` has max, capacity, window, and new_end, at which a
-- window that opened now would end.
--   decide(key, limit, cost, calls, charge)  answers so many equal calls, and if `charge` takes the cost of those that
--       fit. Returns how many fit; the permits left; the milliseconds until the cost fits (or, if it did, until there
--       is a permit) and until all permits are back; and a stamp for refund.
--   refund(key, limit, permits, stamp)  takes them off again, unless their window is over
-- A key that has lost its TTL gets one or is deleted. A value that cannot be read is an empty counter.
local strategies, write_counters, memory_checked = {}, nil, false

local KEYS, call, floor, max, min, tonumber = KEYS, redis.call, math.floor, math.max, math.min, tonumber
local format, match = string.format, string.match
local now = (now_us - now_us % 1000) / 1000
local stored = call('MGET', unpack(KEYS))

-- Redis checks maxmemory only until a script's first write, and some writes, such as DEL, pass that check. So a SET that
-- changes nothing goes before those. Its condition is NX if the key exists, and XX if it does not or is about to go.
local function write_checked(condition, command, key, ...)
  if not memory_checked then
    call('SET', key, '', condition, 'PX', '1')
    memory_checked = true
  end
  return call(command, key, ...)
end
