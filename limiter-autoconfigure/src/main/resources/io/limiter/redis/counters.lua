-- Makes a strategy of an algorithm whose state, a `counter` for each key, is read before its first use and written last.
--   read(key, text, limit)                the counter; `text` is the key's value, or false
--   room(counter, limit)                  permits free now; below 0 if the max was lowered
--   wait(counter, limit, permits)         milliseconds until that many are free
--   take(counter, limit, permits)         charges them, and returns a stamp for give
--   give(counter, limit, permits, stamp)  takes them off again, and sets counter.changed, unless their window is over
--   write(key, counter)                   stores it with a TTL, or deletes the key if the counter is empty
local counters, writers = {}, {}

local function strategy_of(algorithm)
  local function counter_of(key, limit)
    local counter = counters[key]
    if not counter then
      counter = algorithm.read(KEYS[key], stored[key], limit)
      counters[key], writers[key] = counter, algorithm.write
    end
    return counter
  end

  return {
    counter_of = counter_of,
    decide = function(key, limit, cost, calls, charge)
      local counter, retry, stamp = counter_of(key, limit), 0, 0
      local room = algorithm.room(counter, limit)
      room = room > 0 and room or 0
      if cost * calls > room then
        calls = floor(room / cost)
      end
      if charge and cost * calls > 0 then
        stamp = algorithm.take(counter, limit, cost * calls)
        counter.changed, room = true, room - cost * calls
      end
      if calls == 0 or room == 0 then
        retry = algorithm.wait(counter, limit, calls == 0 and cost or 1)
      end
      return calls, room, retry, algorithm.wait(counter, limit, limit.capacity), stamp
    end,

    refund = function(key, limit, permits, stamp)
      algorithm.give(counter_of(key, limit), limit, permits, stamp)
    end,
  }
end

write_counters = function()
  for key = 1, #KEYS do
    local counter = counters[key]
    if counter and (counter.changed or call('PTTL', KEYS[key]) == -1) then
      writers[key](KEYS[key], counter)
    end
  end
end
