-- Runs the file `script` as a server would. The keys are this program's arguments, ARGV[1] is the file `argument`, and
-- the result goes into the file `reply`. Standard input and output are a connection to Redis.
local function read_reply()
  local kind, text = io.read('l'):match('^(.)(.*)\r$')
  if kind == '-' then
    return { err = text }
  elseif kind == ':' then
    return math.tointeger(tonumber(text))
  elseif kind == '$' then
    return text ~= '-1' and io.read(tonumber(text) + 2):sub(1, -3)
  elseif kind == '*' then
    local list = {}
    for i = 1, tonumber(text) do
      list[i] = read_reply()
    end
    return list
  end
  return { ok = text }
end

redis = {}

function redis.pcall(...)
  io.write('*', select('#', ...), '\r\n')
  for _, word in ipairs { ... } do
    io.write('$', #word, '\r\n', word, '\r\n')
  end
  io.flush()
  return read_reply()
end

function redis.call(...)
  local reply = redis.pcall(...)
  assert(type(reply) ~= 'table' or not reply.err, type(reply) == 'table' and reply.err)
  return reply
end

KEYS, ARGV, struct, unpack = { ... }, { io.open('argument', 'rb'):read('a') }, string, table.unpack
assert(io.open('reply', 'wb'):write(dofile('script')):close())
