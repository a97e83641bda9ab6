-- Windows are aligned to the epoch. Usage is this window's count, plus the last one's weighted by its overlap.
-- Value: "<this window's end in epoch milliseconds>:<last count>:<this count>". The end is also the stamp.
strategies.w = strategy_of {
  read = function(_, text, limit)
    local window = limit.window
    local counter = { ends = now - now % window + window, window = window, last = 0, used = 0, changed = false }
    local ends, last, used = match(text or '', '^(%d+):(%d+):(%d+)$')
    if ends and #last <= 16 and #used <= 16 then
      ends = tonumber(ends)
      if ends >= counter.ends then -- later only if the clock went back
        counter.last, counter.used, counter.changed = tonumber(last), tonumber(used), ends > counter.ends
      elseif ends == counter.ends - window then
        counter.last = tonumber(used)
      end
    end
    return counter
  end,

  room = function(counter, limit)
    return limit.max - counter.used - scale_up(counter.last, counter.ends - now, limit.window)
  end,

  wait = function(counter, limit, permits)
    local left, others = counter.ends - now, limit.max - permits
    if counter.used > others then -- this window's count must fade too, during the next one
      return left + limit.window - scale(others, limit.window, counter.used)
    elseif counter.used + counter.last > others then
      return max(0, left - scale(others - counter.used, limit.window, counter.last))
    end
    return 0
  end,

  take = function(counter, _, permits)
    counter.used = counter.used + permits
    return counter.ends
  end,

  -- A negative stamp corrects an estimate, which is still worth doing while its window is the last one.
  give = function(counter, limit, permits, stamp)
    if math.abs(stamp) == counter.ends then
      counter.used, counter.changed = max(0, counter.used - permits), true
    elseif -stamp == counter.ends - limit.window then
      counter.last, counter.changed = max(0, counter.last - permits), true
    end
  end,

  write = function(key, counter)
    if counter.used + counter.last == 0 then
      return write_checked('XX', 'DEL', key)
    end
    local value = format('%d:%d:%d', counter.ends, counter.last, counter.used)
    call('SET', key, value, 'PXAT', format('%d', counter.ends + counter.window))
  end,
}
