-- A window opens at a key's first call and holds max permits.
-- Value, which Redis keeps as one integer: the permits used, then the window's end in 13 digits of epoch milliseconds.
-- The end is also the stamp.
strategies.f = {
  read = function(_, text, limit)
    local latest = limit.new_end
    local used, ends_text = match(text or '', '^(%d%d-)(%d%d%d%d%d%d%d%d%d%d%d%d%d)$')
    local ends = used and #used <= 16 and tonumber(ends_text)
    if not ends or ends <= now then
      return { used = 0, ends = latest, changed = false }
    elseif ends > latest then -- the clock went back
      return { used = tonumber(used), ends = latest, changed = true }
    end
    return { used = tonumber(used), ends = ends, ends_text = ends_text, changed = false }
  end,

  room = function(counter, limit)
    return limit.max - counter.used
  end,

  wait = function(counter, limit, permits)
    return counter.used + permits > limit.max and counter.ends - now or 0
  end,

  take = function(counter, _, permits)
    counter.used = counter.used + permits
    return counter.ends
  end,

  give = function(counter, limit, permits, stamp)
    if stamp == counter.ends then
      counter.used, counter.changed = max(0, counter.used - permits), true
      if counter.used == 0 then -- as if it had never opened
        counter.ends, counter.ends_text = limit.new_end, nil
      end
    end
  end,

  write = function(key, counter)
    if counter.used == 0 then
      return call('DEL', key)
    end
    local ends = counter.ends_text or format('%d', counter.ends)
    call('SET', key, format('%d%s', counter.used, ends), 'PXAT', ends)
  end,
}
