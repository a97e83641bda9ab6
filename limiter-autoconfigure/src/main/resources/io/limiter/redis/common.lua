-- A script is clock.lua, this file, arithmetic.lua and the strategies as a batch needs them, and batch.lua.
--
-- A strategy is a table of functions. `counter` is its own state for one key; `limit` has max, capacity, window,
-- and new_end, at which a window that opened now would end.
--   read(key, text, limit)              the counter; `text` is the key's value, or false. What is unreadable is empty.
--   room(counter, limit)                permits free now; below 0 if the max was lowered
--   wait(counter, limit, permits)       milliseconds until that many are free
--   take(counter, limit, permits)       charges them, and returns a stamp for give
--   give(counter, limit, permits, stamp)  takes them off again, and sets counter.changed, unless their window is over
--   write(key, counter)                 stores it with a TTL, or deletes the key if the counter is empty
local strategies = {}

local call, floor, max, min, tonumber = redis.call, math.floor, math.max, math.min, tonumber
local format, match = string.format, string.match
local now = floor(now_us / 1000)
