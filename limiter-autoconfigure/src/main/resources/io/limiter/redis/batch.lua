-- Runs the steps of a batch in order.
--
-- ARGV[1], big-endian, as ScriptArguments.java writes it:
--   the number of limits, then each: strategy, shadow, max, capacity, window, penalty, max-wait, calendar ends
--   then steps: action, stacked, limit, first key, last key, the key of a penalty or a ledger or 0, cost, and a number
-- A step is run for each key from its first to its last. The action is one of:
--   t  take the cost for `number` equal calls. A stacked step takes it only for those that the steps before had room for.
--   l  look how many of them there is room for, and take nothing
--   r  refund the cost; `number` is its stamp
--   n  renew the lease of the grant whose stamp is `number`
--   p  pause the key for `number` milliseconds, unless its penalty lasts longer
--   b  lend the cost as a block
--   e  strike such a block from the ledger whose id is `number`
--   h  read the ledger
-- The reply has, for each key of each t, l, b and h: how many calls fit, remaining, retry, reset, stamp.
local request, decode, encode = ARGV[1], struct.unpack, struct.pack
local limits, reply, replies, admitted = {}, {}, 0, 0

local limit_count, position = decode('>H', request)
for i = 1, limit_count do
  local strategy, shadow, most, capacity, window, penalty, max_wait, ends, new_end, calendar_end
  strategy, shadow, most, capacity, window, penalty, max_wait, ends, position = decode('>c1BdddddB', request, position)
  for _ = 1, ends do -- of the calendar's ends around now, Redis's clock picks one
    calendar_end, position = decode('>d', request, position)
    new_end = new_end or calendar_end > now and calendar_end
  end
  limits[i] = {
    strategy = strategies[strategy], shadow = shadow == 1, max = most, capacity = capacity,
    window = window, new_end = new_end or now + window, penalty = penalty, max_wait = max_wait,
  }
end

while position <= #request do
  local action, stacked, limit, first, last, side_key, cost, number
  action, stacked, limit, first, last, side_key, cost, number, position = decode('>c1BHHHHdd', request, position)
  limit, admitted = limits[limit], stacked == 0 and number or admitted
  local decide = side_key == 0 and limit.strategy.decide or with_penalty(side_key)
  local calls, charge = admitted > 0 and admitted or number, admitted > 0 and action == 't'
  for key = first, last do
    if action == 't' or action == 'l' then
      local fitting, room, retry, reset, stamp = decide(key, limit, cost, calls, charge)
      admitted, replies = (admitted < fitting or limit.shadow) and admitted or fitting, replies + 1
      reply[replies] = encode('>Bdddd', fitting, room, retry, reset, stamp)
    elseif action == 'r' then
      limit.strategy.refund(key, limit, cost, number)
    elseif action == 'n' then
      limit.strategy.renew(key, limit, cost, number)
    elseif action == 'p' then
      pause(side_key, number)
    elseif action == 'e' then
      take_back(key, side_key, limit, cost, number)
    else
      replies = replies + 1
      reply[replies] = encode('>Bdddd', (action == 'b' and lend or read_ledger)(key, side_key, limit, cost))
    end
  end
end

if write_counters then
  write_counters()
end
return table.concat(reply)
