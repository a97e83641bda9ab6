-- a * b / c rounded down, and the remainder. Exact even where a * b is too large for a Lua number.
local function scale(a, b, c)
  local product = a * b
  if product < 2 ^ 52 then
    local rest = product % c
    return (product - rest) / c, rest
  end
  if b >= c then -- whole multiples of c need no rounding, and what is left of b is usually small enough
    local part = b % c
    local quotient, rest = scale(a, part, c)
    return quotient + (b - part) / c * a, rest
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
