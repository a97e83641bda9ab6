-- Runs the file `script` as a server would. The keys are this program's arguments, ARGV is in the files `1`, `2` and
-- so on, and the result goes into the file `reply`, a line for each element of a list.
-- Standard input and output are a connection to Redis.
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
    io.write('$', #tostring(word), '\r\n', word, '\r\n')
  end
  io.flush()
  return read_reply()
end

function redis.call(...)
  local reply = redis.pcall(...)
  assert(type(reply) ~= 'table' or not reply.err, type(reply) == 'table' and reply.err)
  return reply
end

KEYS, ARGV, struct, unpack = { ... }, {}, string, table.unpack
while io.open(#ARGV + 1) do
  ARGV[#ARGV + 1] = io.open(#ARGV + 1, 'rb'):read('a')
end
local result = dofile('script') or ''
assert(io.open('reply', 'wb'):write(type(result) == 'table' and table.concat(result, '\n') or result):close())
