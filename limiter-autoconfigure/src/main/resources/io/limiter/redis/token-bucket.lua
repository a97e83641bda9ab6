-- The bucket holds `capacity` permits and regains max of them per window, one at a time.
-- Value: the permits missing, then the time at which that was so, in 16 digits of epoch microseconds.
-- It stores what is missing rather than what is left, so a new max or burst applies to a live bucket.
do
  local CENTURY_US = 100 * 365 * 86400 * 1000000

  local function refill_us(limit, permits)
    local micros = scale_up(permits, limit.window * 1000, limit.max)
    return micros < CENTURY_US and micros or CENTURY_US
  end

  local function regained(counter, limit)
    local permits = scale(now_us - counter.since, limit.max, limit.window * 1000)
    return permits < counter.used and permits or counter.used
  end

  -- Books the permits regained so far. Progress towards the next one is kept.
  local function settle(counter, limit)
    local permits = regained(counter, limit)
    counter.used, counter.limit = counter.used - permits, limit
    if counter.used == 0 then
      counter.since = now_us
    elseif permits > 0 then
      counter.since = counter.since + refill_us(limit, permits)
    end
  end

  strategies.t = strategy_of {
    read = function(key, text, limit)
      local used, since = match(text or '', '^(%d%d-)(%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d)$')
      if used and #used <= 16 then
        used, since = tonumber(used), tonumber(since)
      else
        used, since = 0, now_us
      end
      local ahead = since > now_us -- the clock went back
      return { key = key, used = used, since = ahead and now_us or since, limit = limit, changed = ahead }
    end,

    room = function(counter, limit)
      return limit.capacity - counter.used + regained(counter, limit)
    end,

    wait = function(counter, limit, permits)
      local lacking = counter.used + permits - limit.capacity
      if lacking <= 0 then
        return 0
      end
      local wait = max(0, math.ceil((counter.since + refill_us(limit, lacking) - now_us) / 1000))
      -- Usage from a higher max ends with the key, which may be sooner than the lower rate would refill it.
      local ttl = counter.used > limit.capacity and not counter.changed and call('PTTL', counter.key) or -1
      return ttl >= 0 and min(wait, ttl + 1) or wait
    end,

    -- The stamp is the time at which the bucket starts to regain these very permits.
    take = function(counter, limit, permits)
      settle(counter, limit)
      local stamp = counter.since + refill_us(limit, counter.used)
      counter.used = counter.used + permits
      return stamp
    end,

    -- What the bucket has already regained of them, whole permits and part of one, is not given a second time.
    give = function(counter, limit, permits, stamp)
      local late_us = max(0, now_us - stamp)
      local whole = scale(late_us, limit.max, limit.window * 1000)
      if whole < permits then
        settle(counter, limit)
        counter.used, counter.changed = max(0, counter.used - permits + whole), true
        counter.since = min(now_us, counter.since + late_us - refill_us(limit, whole))
      end
    end,

    write = function(key, counter)
      local full_us = counter.since + refill_us(counter.limit, counter.used)
      if full_us <= now_us then
        return write_checked('XX', 'DEL', key)
      end
      call('SET', key, format('%d%d', counter.used, counter.since), 'PXAT', format('%d', floor(full_us / 1000) + 1))
    end,
  }
  strategies.t.catch_up = settle
end
