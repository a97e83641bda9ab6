-- Lends blocks of permits, which an instance spends from memory within LIFE_MS and then returns.
-- A block is charged to the counter at once, so a crash creates no permit, and other steps need not know of blocks.
-- The ledger is a key of its own, that tells a refused call whether permits may still come back.
-- Value: "<permits out>:<id>:<when the bucket would be full without them, in microseconds>:<expiry>".
local lend, take_back, read_ledger
do
  local LIFE_MS, CLOSING_MS, LEDGER_MS, LEAST_ROOM = 60, 100, 150, 1000

  local function ledger_of(key)
    local out, id, full_us, expiry = match(stored[key] or '', '^(%d+):(%d+):(%d+):(%d+)$')
    expiry = tonumber(expiry)
    if expiry and expiry > now and expiry <= now + LEDGER_MS then
      return { out = tonumber(out), id = tonumber(id), full_us = tonumber(full_us) }
    elseif stored[key] then
      stored[key] = false
      write_checked('XX', 'DEL', KEYS[key])
    end
  end

  local function is_bucket(limit)
    return limit.strategy == strategies.t
  end

  -- The permits that a bucket regains while a block lives.
  local function margin(limit)
    return is_bucket(limit) and scale_up(LIFE_MS, limit.max, limit.window) or 0
  end

  -- Puts off the time at which a bucket is full, and returns that time.
  local function delay(key, limit, micros)
    local counter = limit.strategy.counter_of(key, limit)
    local since = counter.since + micros
    if since > now_us then
      local permits = scale_up(since - now_us, limit.max, limit.window * 1000)
      counter.used, since = counter.used + permits, since - scale(permits, limit.window * 1000, limit.max)
    end
    counter.since, counter.changed = since, true
    return since + scale_up(counter.used, limit.window * 1000, limit.max)
  end

  -- A bucket must not regain permits that are still in hand, or they and a full bucket could pass together. So it runs
  -- LIFE_MS behind while any are out, and at each change it loses the time in which it would have stood full.
  local function before_change(key, limit, ledger, change)
    if is_bucket(limit) then
      limit.strategy.catch_up(limit.strategy.counter_of(key, limit), limit)
      local life_us = LIFE_MS * 1000
      local stood_full = ledger.out == 0 and life_us or min(life_us, max(0, now_us - ledger.full_us))
      delay(key, limit, ledger.out + change > 0 and stood_full or stood_full - life_us)
    end
  end

  local function record(key, ledger_key, limit, ledger, change)
    ledger.out = max(0, ledger.out + change)
    local full_us = now_us
    if is_bucket(limit) then
      local lent_us = scale_up(ledger.out, limit.window * 1000, limit.max) + LIFE_MS * 1000
      full_us = max(now_us, min(delay(key, limit, 0) - lent_us, now_us + LEDGER_MS * 1000))
    end
    stored[ledger_key] = format('%d:%d:%d:%d', ledger.out, ledger.id, full_us, now + LEDGER_MS)
    call('SET', KEYS[ledger_key], stored[ledger_key], 'PXAT', format('%d', now + LEDGER_MS))
  end

  -- Lends nothing near the limit, nor if the block could not be back before its window ends. In place of a retry, it
  -- returns the ledger's id.
  lend = function(key, ledger_key, limit, permits)
    local _, room, _, reset, ends = limit.strategy.decide(key, limit, 0, 1, false)
    ends = limit.strategy == strategies.w and now - now % limit.window + limit.window or ends
    if room - margin(limit) < max(LEAST_ROOM, 4 * permits) or not is_bucket(limit) and ends - now < CLOSING_MS then
      return 0, room, 0, reset, 0
    end
    local ledger = ledger_of(ledger_key) or { out = 0, id = now_us }
    before_change(key, limit, ledger, permits)
    local fitting, left, _, all_back, stamp = limit.strategy.decide(key, limit, permits, 1, true)
    record(key, ledger_key, limit, ledger, permits)
    return fitting, left, ledger.id, all_back, stamp
  end

  -- Comes after the refund of what the block had left. A block that has outlived its ledger is in no later one.
  take_back = function(key, ledger_key, limit, permits, id)
    local ledger = ledger_of(ledger_key)
    if ledger and ledger.id == id and ledger.out > 0 then
      before_change(key, limit, ledger, -permits)
      record(key, ledger_key, limit, ledger, -permits)
    end
  end

  -- Returns 1 if blocks have lately been out, and in place of a retry the most permits that can still come back.
  read_ledger = function(key, ledger_key, limit)
    local _, room, _, reset = limit.strategy.decide(key, limit, 0, 1, false)
    local ledger = ledger_of(ledger_key)
    return ledger and 1 or 0, room, ledger and ledger.out > 0 and ledger.out + margin(limit) or 0, reset, 0
  end
end
