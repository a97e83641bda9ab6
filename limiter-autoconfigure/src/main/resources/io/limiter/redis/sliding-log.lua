-- A grant counts for exactly one window from its time, which is also its stamp.
-- Value: a list of "<epoch microseconds>:<running total of permits>", oldest first; grants of one instant share an
-- entry. Entry 0 is no grant: it holds the total at which counting starts. With running totals, usage is one
-- subtraction and every search is a bisection, so the work hardly grows with the log.
do
  local WRAP = 2 ^ 52 -- totals wrap here, where Lua's numbers are still exact
  local REWRITE = 128 -- a refund rewrites at most this many entries

  local function parse(text)
    local at, total = match(text or '', '^(%d+):(%d+)$')
    return tonumber(at), tonumber(total)
  end

  local function entry(at, total)
    return format('%d:%d', at, total % WRAP)
  end

  -- Permits granted after the running total stood at `total`.
  local function since(counter, total)
    return (counter.total - total) % WRAP + counter.fresh
  end

  -- The index and time of the first grant that passes `test`. Past the list's end there is no time.
  local function first(counter, test)
    local low, high, found_at = 0, nil, nil
    while not high or high - low > 1 do
      local index = high and floor((low + high) / 2) or low * 2 + 1
      local at, total = parse(call('LINDEX', counter.key, format('%d', index)))
      if not at or test(at, total) then
        high, found_at = index, at
      else
        low = index
      end
    end
    return high, found_at
  end

  local function drop_expired(counter, horizon)
    local live = first(counter, function(at) return at > horizon end)
    write_checked('NX', 'LTRIM', counter.key, format('%d', live - 1), '-1')
    local at, total = parse(call('LINDEX', counter.key, '0'))
    if since(counter, total) <= since(counter, counter.base) then
      counter.base = total
    else
      call('LSET', counter.key, '0', entry(at, counter.base))
    end
    counter.base_at = at
  end

  -- The clock went back. Grants that now lie in the future become one grant of this instant.
  local function pull_back(counter)
    local ahead = first(counter, function(at) return at >= now_us end)
    counter.base_at, counter.last_at, counter.changed = min(counter.base_at, now_us - 1), now_us, true
    call('LSET', counter.key, '0', entry(counter.base_at, counter.base))
    call('LTRIM', counter.key, '0', format('%d', ahead - 1))
    call('RPUSH', counter.key, entry(now_us, counter.total))
  end

  strategies.l = strategy_of {
    read = function(key, _, limit)
      local counter = { key = key, window = limit.window, fresh = 0, total = 0, base = 0, changed = false }
      local head = redis.pcall('LRANGE', key, '0', '1')
      if head.err and not string.find(head.err, 'WRONGTYPE') then
        error(head)
      elseif head.err or head[1] then
        local horizon = now_us - limit.window * 1000
        local base_at, base = parse(head[1])
        local first_at = parse(head[2])
        local last_at, total = parse(first_at and call('LINDEX', key, '-1'))
        if base and total and last_at > horizon and last_at < now_us + 86400e6 then
          counter.base_at, counter.base, counter.last_at, counter.total = base_at, base, last_at, total
          if first_at <= horizon then
            drop_expired(counter, horizon)
          end
          if last_at > now_us + min(limit.window, 1000) * 1000 then -- a smaller step is over before it matters
            pull_back(counter)
          end
        else
          write_checked('XX', 'DEL', key)
        end
      end
      return counter
    end,

    room = function(counter, limit)
      return limit.max - since(counter, counter.base)
    end,

    wait = function(counter, limit, permits)
      local others = limit.max - permits
      if since(counter, counter.base) <= others then
        return 0
      end
      local at = counter.last_at
      if counter.fresh > others then
        at = max(now_us, at or 0)
      elseif others > 0 then
        at = select(2, first(counter, function(_, total) return since(counter, total) <= others end)) or at
      end
      return limit.window + math.ceil((at - now_us) / 1000)
    end,

    take = function(counter, _, permits)
      counter.fresh = counter.fresh + permits
      return max(now_us, counter.last_at or 0)
    end,

    give = function(counter, limit, permits, stamp)
      if not counter.last_at or stamp <= max(counter.base_at, now_us - limit.window * 1000) then
        return
      end
      permits, counter.changed = min(permits, (counter.total - counter.base) % WRAP), true
      local tail = call('LRANGE', counter.key, format('%d', -REWRITE - 1), '-1')
      for i = #tail, 2, -1 do
        local at, total = parse(tail[i])
        local before_at, before = parse(tail[i - 1])
        if not before or not at or at < stamp then
          return
        elseif at == stamp then
          local granted, kept = (total - before) % WRAP, {}
          permits = min(permits, granted)
          counter.last_at = before_at
          for j = permits == granted and i + 1 or i, #tail do
            counter.last_at, total = parse(tail[j])
            kept[#kept + 1] = entry(counter.last_at, total - permits)
          end
          counter.total = (counter.total - permits) % WRAP
          write_checked('NX', 'LTRIM', counter.key, '0', format('%d', i - #tail - 2))
          return kept[1] and call('RPUSH', counter.key, unpack(kept))
        end
      end
      -- Too far back to rewrite, so the oldest permits are freed in its place. Usage is never understated by that.
      if #tail > REWRITE then
        counter.base = (counter.base + permits) % WRAP
        call('LSET', counter.key, '0', entry(counter.base_at, counter.base))
      end
    end,

    write = function(key, counter)
      if since(counter, counter.base) == 0 then
        return write_checked('XX', 'DEL', key)
      end
      local at = counter.fresh > 0 and max(now_us, counter.last_at or 0) or counter.last_at
      local expiry = format('%d', floor(at / 1000) + counter.window + 1)
      if not counter.last_at then
        write_checked('XX', 'PEXPIREAT', key, expiry) -- fails before the key exists, if this user may not set a TTL
        call('RPUSH', key, entry(at - 1, 0), entry(at, counter.fresh))
      elseif counter.fresh == 0 then
        return write_checked('NX', 'PEXPIREAT', key, expiry)
      elseif at == counter.last_at then
        call('LSET', key, '-1', entry(at, counter.total + counter.fresh))
      else
        call('RPUSH', key, entry(at, counter.total + counter.fresh))
      end
      call('PEXPIREAT', key, expiry)
    end,
  }
end
