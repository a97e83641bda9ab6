-- The most refused keys: one sorted set for each limit and minute. KEYS[1] is never written. It makes a proxy send every
-- call to the same server.
local call, reply = redis.call, {}

-- Returns each key and its count, set after set.
local function read()
  for k = 2, #KEYS do
    for _, text in ipairs(call('ZRANGE', KEYS[k], 0, -1, 'WITHSCORES')) do
      reply[#reply + 1] = text
    end
  end
end

-- ARGV: the sets' time to live; the keys that a set keeps; then for each set its number of keys, and each count and key.
local function add()
  -- Nothing is rolled back, so this first tries, without effect, all that the writes will need: memory and rights.
  call('ZADD', KEYS[1], 'XX', 0, '')
  call('ZREMRANGEBYRANK', KEYS[1], 0, 0)
  call('PEXPIRE', KEYS[1], 1)
  local at = 4
  for k = 2, #KEYS do
    local last = at + 2 * ARGV[at]
    for i = at + 1, last, 2 do
      call('ZADD', KEYS[k], 'INCR', ARGV[i], ARGV[i + 1])
    end
    call('ZREMRANGEBYRANK', KEYS[k], 0, string.format('-%.0f', ARGV[3] + 1))
    call('PEXPIRE', KEYS[k], ARGV[2])
    at = last + 1
  end
end

if ARGV[1] == 'read' then
  read()
  return reply
end
-- An error is returned as text. The client would take some errors, such as a full memory, for an outage.
local added, failure = pcall(add)
return {added and '' or type(failure) == 'table' and failure.err or tostring(failure)}
