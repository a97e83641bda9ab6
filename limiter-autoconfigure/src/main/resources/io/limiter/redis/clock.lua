-- Redis's own clock, read once: every decision in a batch is made at this instant.
local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
