-- The stored overrides, as docs/overrides.md describes them. It follows clock.lua. ARGV[1] names a function, and every
-- reply is a list of texts that starts with Redis's time.
--
-- A mark is `<revision> <microseconds>`. The time tells a change from another that got the same revision after a
-- failover or a restart.
local values, ends, call, format = KEYS[1], KEYS[2], redis.call, string.format
local now = math.floor(now_us / 1000)
local KEPT_CHANGES, PAGE, PRUNED_AT_ONCE = 10000, 1000, 100
local reply, run = {format('%.0f', now)}, {}

local function say(text)
  reply[#reply + 1] = text or ''
end

local function revision_of(mark)
  return tonumber(string.match(mark or '', '^%d+')) or 0
end

local function slot(revision)
  return format('~%.0f', revision % KEPT_CHANGES)
end

function run.time() end

-- Says when the hash was created, its last mark, and the changes that follow the given mark. If that mark is no longer
-- known, it says 'reload' in their place.
function run.changes()
  local mark, from = ARGV[2], revision_of(ARGV[2])
  local created, last, seen = unpack(call('HMGET', values, '~created', '~last', slot(from)))
  say(created)
  say(last)
  if not seen or string.sub(seen, 1, #mark + 1) ~= mark .. ' ' then
    return say('reload')
  end
  for revision = from + 1, math.min(revision_of(last), from + PAGE) do
    say(call('HGET', values, slot(revision)))
  end
end

-- Says the next cursor, and a page of overrides.
function run.scan()
  local cursor, fields = unpack(call('HSCAN', values, ARGV[2], 'COUNT', PAGE))
  say(cursor)
  for i = 1, #fields, 2 do
    if string.sub(fields[i], 1, 1) ~= '~' then
      say(fields[i] .. ' ' .. fields[i + 1])
    end
  end
end

local function keep_for(millis)
  local ttl = format('%.0f', math.max(call('PTTL', values), millis))
  call('PEXPIRE', values, ttl)
  call('PEXPIRE', ends, ttl)
end

-- Nothing is rolled back, so this first tries, without effect, all that a write will need: memory and rights.
local function prepare()
  call('ZADD', ends, 'XX', 0, '')
  keep_for(1000)
  local ended = call('ZRANGEBYSCORE', ends, '-inf', reply[1], 'LIMIT', 0, PRUNED_AT_ONCE)
  call('ZREM', ends, '', unpack(ended))
  call('HDEL', values, '', unpack(ended))
end

local function record(target, max, millis)
  local created, last = unpack(call('HMGET', values, '~created', '~last'))
  local revision, time, ending = revision_of(last) + 1, format('%.0f', now_us), format('%.0f', now + millis)
  local mark, value = format('%.0f %s', revision, time), max .. ' ' .. ending
  call('HSET', values, '~created', created or time, '~last', mark, slot(revision), mark .. ' ' .. target .. ' ' .. value)
  if millis > 0 then
    call('HSET', values, target, value)
    call('ZADD', ends, ending, target)
  else
    call('HDEL', values, target)
    call('ZREM', ends, target)
  end
  keep_for(millis + 1000)
end

-- ARGV: the time after which the caller has given up; the most overrides; 'all' or 'missing'; then the target, max and
-- milliseconds of each. Zero milliseconds remove one. Says 'late', or 'done', 'full' or 'skipped' for each.
function run.write()
  if now > tonumber(ARGV[2]) then
    return say('late')
  end
  prepare()
  for i = 5, #ARGV, 3 do
    local target, millis = ARGV[i], tonumber(ARGV[i + 2])
    local ending = tonumber(string.match(call('HGET', values, target) or '', '%d+$'))
    local in_force = ending and ending > now
    if in_force and ARGV[4] == 'missing' or not in_force and millis == 0 then
      say('skipped')
    elseif not ending and call('ZCARD', ends) >= tonumber(ARGV[3]) then
      say('full')
    else
      record(target, ARGV[i + 1], millis)
      say('done')
    end
  end
end

run[ARGV[1]]()
return reply
