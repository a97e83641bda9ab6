-- A window opens at a key's first call and holds max permits.
-- Value: the permits used, then the window's end in 13 digits of epoch milliseconds. The end is also the stamp.
strategies.f = {
  read = function(_, text, limit)
    -- A calendar window comes with its next few ends, of which Redis's clock picks one.
    local latest = now + limit.window
    for i = limit.ends and #limit.ends or 0, 1, -1 do
      if limit.ends[i] > now then
        latest = limit.ends[i]
      end
    end
    local used, ends, ends_text = count_and_time(text, 13)
    if not used or ends <= now then
      return { used = 0, ends = latest, latest = latest, changed = false }
    elseif ends > latest then -- the clock went back
      return { used = used, ends = latest, latest = latest, changed = true }
    end
    return { used = used, ends = ends, ends_text = ends_text, latest = latest, changed = false }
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

  give = function(counter, _, permits, stamp)
    if stamp == counter.ends then
      counter.used, counter.changed = max(0, counter.used - permits), true
      if counter.used == 0 then -- as if it had never opened
        counter.ends, counter.ends_text = counter.latest, nil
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
