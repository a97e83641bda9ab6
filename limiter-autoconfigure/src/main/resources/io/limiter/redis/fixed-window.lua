-- A window opens at a key's first call and holds max permits.
-- Value: the permits used, then the window's end in 13 digits of epoch milliseconds. The end is also the stamp.
do
  local used_of, ends_of = {}, {}

  local function write(key, used, ends)
    if used == 0 then
      stored[key], ends_of[key] = false, nil
      return write_checked('XX', 'DEL', KEYS[key])
    end
    used_of[key], ends_of[key] = used, ends
    ends = format('%d', ends)
    call('SET', KEYS[key], format('%d%s', used, ends), 'PXAT', ends)
  end

  local function read(key, limit)
    if ends_of[key] then
      return used_of[key], ends_of[key]
    end
    local used, ends = match(stored[key] or '', '^([1-9]%d-)(%d%d%d%d%d%d%d%d%d%d%d%d%d)$')
    ends = used and #used <= 16 and ends + 0
    if ends and ends > now then
      used = used + 0
    else
      used, ends = 0, limit.new_end
    end
    if ends > limit.new_end or call('PTTL', KEYS[key]) == -1 then -- the clock went back, or the TTL is lost
      ends = min(ends, limit.new_end)
      write(key, used, ends)
    end
    used_of[key], ends_of[key] = used, ends
    return used, ends
  end

  strategies.f = {
    decide = function(key, limit, cost, calls, charge)
      local used, ends = read(key, limit)
      local room = limit.max > used and limit.max - used or 0
      if cost * calls > room then
        calls = floor(room / cost)
      end
      local taken = charge and cost * calls or 0
      if taken > 0 then
        used, room = used + taken, room - taken
        if used > taken and used <= 900000 then -- the value is an integer of 63 bits, and adding is cheaper than SET
          used_of[key] = used
          call('INCRBY', KEYS[key], taken == 1 and '10000000000000' or format('%d0000000000000', taken))
        else
          write(key, used, ends)
        end
      end
      return calls, room, (calls == 0 or room == 0) and ends - now or 0, used > 0 and ends - now or 0, ends
    end,

    refund = function(key, limit, permits, stamp)
      local used, ends = read(key, limit)
      if stamp == ends then
        write(key, max(0, used - permits), ends)
      end
    end,
  }
end
