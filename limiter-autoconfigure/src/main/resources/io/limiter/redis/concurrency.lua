-- At most max permits are held at once. A grant lapses one lease (`limit.window`) after it was made or last renewed.
-- Value: a sorted set of "<stamp>:<permits>", scored by the end of the lease in epoch milliseconds. The member "+" counts
-- the permits beyond each grant's first, as a negative score. So usage is known without reading the grants.
do
  local RETRY = 1000 -- nobody knows when a call will end
  local next_stamp, expiry_checked = now_us, false

  local function size_of(key)
    local size = redis.pcall('ZCARD', key)
    if type(size) == 'number' then
      return size
    elseif not string.find(size.err, 'WRONGTYPE') then
      error(size)
    end
    write_checked('XX', 'DEL', key)
    return 0
  end

  local function add_further(key, permits)
    if permits ~= 0 and tonumber(call('ZINCRBY', key, format('%d', -permits), '+')) >= 0 then
      call('ZREM', key, '+')
    end
  end

  -- Drops the grants that have lapsed. Returns the permits in use, and the key's TTL if any are.
  local function read(key, limit)
    local grants = size_of(key)
    if grants == 0 then
      return 0
    end
    local past, further, lapsed, lapsed_further = format('%d', now), 0, 0, 0
    local found = call('ZRANGEBYSCORE', key, '-inf', past, 'WITHSCORES')
    for i = 1, #found, 2 do
      if found[i] == '+' then
        grants, further = grants - 1, -tonumber(found[i + 1])
      else
        lapsed, lapsed_further = lapsed + 1, lapsed_further + (tonumber(match(found[i], ':(%d+)$')) or 1) - 1
      end
    end
    if lapsed == grants then
      write_checked('XX', 'DEL', key)
      return 0
    elseif lapsed > 0 then
      write_checked('NX', 'ZREMRANGEBYSCORE', key, '0', past)
      add_further(key, -lapsed_further)
    end
    local ttl = call('PTTL', key)
    if ttl == -1 then
      write_checked('NX', 'PEXPIREAT', key, format('%d', limit.new_end))
    end
    return grants - lapsed + further - lapsed_further, ttl
  end

  -- Makes a grant, or with a stamp renews one. The key lives as long as its longest lease.
  local function hold(key, limit, permits, ttl, stamp)
    local ends = format('%d', limit.new_end)
    if not ttl and not expiry_checked then
      write_checked('XX', 'PEXPIREAT', key, ends) -- fails before the key exists, if this user may not set a TTL
      expiry_checked = true
    end
    local added = stamp and call('ZADD', key, ends, format('%d:%d', stamp, permits))
    while not added do
      stamp, next_stamp = next_stamp, next_stamp + 1
      added = call('ZADD', key, 'NX', ends, format('%d:%d', stamp, permits)) == 1 and 1
    end
    if not ttl or ttl < limit.window then
      call('PEXPIREAT', key, ends)
    end
    add_further(key, added * (permits - 1))
    return stamp
  end

  strategies.c = {
    -- Each call has a grant of its own, so `calls` is 1.
    decide = function(key, limit, cost, _, charge)
      local used, ttl = read(KEYS[key], limit)
      local fits, stamp = cost <= max(0, limit.max - used), 0
      if fits and charge and cost > 0 then
        used, stamp = used + cost, hold(KEYS[key], limit, cost, ttl)
      end
      local room = max(0, limit.max - used)
      return fits and 1 or 0, room, fits and room > 0 and 0 or RETRY, used > 0 and RETRY or 0, stamp
    end,

    refund = function(key, _, permits, stamp)
      key = KEYS[key]
      if size_of(key) > 0 and write_checked('NX', 'ZREM', key, format('%d:%d', stamp, permits)) == 1 then
        add_further(key, 1 - permits)
      end
    end,

    renew = function(key, limit, permits, stamp)
      local _, ttl = read(KEYS[key], limit)
      hold(KEYS[key], limit, permits, ttl, stamp)
    end,
  }
end
