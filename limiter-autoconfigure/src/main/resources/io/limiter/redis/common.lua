-- A script is clock.lua, this file, the strategies that a batch needs, and batch.lua, in that order.
--
-- A strategy is a table of functions. `counter` is its own state for one key; `limit` has max, capacity and window.
--   read(key, text, limit)              the counter; `text` is the key's value, or false. What is unreadable is empty.
--   room(counter, limit)                permits free now; below 0 if the max was lowered
--   wait(counter, limit, permits)       milliseconds until that many are free
--   take(counter, limit, permits)       charges them, and returns a stamp for give
--   give(counter, limit, permits, stamp)  takes them off again, and sets counter.changed, unless their window is over
--   write(key, counter)                 stores it with a TTL, or deletes the key if the counter is empty
local strategies = {}

local call, floor, max, min, format = redis.call, math.floor, math.max, math.min, string.format
local now = floor(now_us / 1000)

-- Splits a value of digits into a count and a time of `width` digits. Redis keeps such a value as one integer.
local function count_and_time(text, width)
  if text and #text > width and #text <= width + 16 and not string.find(text, '%D') then
    local time_text = string.sub(text, -width)
    return tonumber(string.sub(text, 1, -width - 1)), tonumber(time_text), time_text
  end
end

-- a * b / c rounded down, and the remainder. Exact even where a * b is too large for a Lua number.
local function scale(a, b, c)
  local product = a * b
  if product < 2 ^ 52 then
    local quotient = floor(product / c)
    return quotient, product - quotient * c
  end
  local half = floor(a / 2)
  local quotient, rest = scale(half, b, c)
  quotient, rest = quotient * 2, rest * 2
  if a > half * 2 then
    rest = rest + b
  end
  local carry = floor(rest / c)
  return quotient + carry, rest - carry * c
end

local function scale_up(a, b, c)
  local quotient, rest = scale(a, b, c)
  return rest > 0 and quotient + 1 or quotient
end
