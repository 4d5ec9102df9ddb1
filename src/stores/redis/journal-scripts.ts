// The keys of a `RedisJournal`. Every later release must still read what these scripts write.
//
// All start with KEYS[1], whose hash tag keeps them on one node of a cluster. None has a TTL, since
// a batch's retention starts only when its calls have ended: each `add` drops some expired batches.
//
//   :batch:ID     a hash. Under a `ref` it has the entry's columns as JSON, and under `ref#` its body.
//   :sequence     the last sequence number
//   :due, :keep   sorted sets of refs, by the time when they fall due or may be dropped
//   :all, :status:S, :principal:P, :conversation:C, :waiting:C     sorted sets of calls, by sequence

const SHARED = `
  local base = KEYS[1]
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)

  local function hashOf(ref) return base .. ':batch:' .. string.match(ref, '^[^.]*') end
  local function columnsOf(ref)
    local json = redis.call('HGET', hashOf(ref), ref)
    return json and cjson.decode(json)
  end
  local function indexesOf(of)
    local keys = { base .. ':all' }
    local function add(kind, value)
      if value then keys[#keys + 1] = base .. ':' .. kind .. ':' .. value end
    end
    add('status', of.status)
    add('principal', of.principal)
    add('conversation', of.conversationId)
    add('waiting', of.status == 'waiting' and of.conversationId)
    return keys
  end
  local function unindex(entry)
    if entry.status then
      for _, key in ipairs(indexesOf(entry)) do redis.call('ZREM', key, entry.ref) end
    end
    redis.call('ZREM', base .. ':due', entry.ref)
    redis.call('ZREM', base .. ':keep', entry.ref)
  end
  local function saveColumns(entry)
    redis.call('HSET', hashOf(entry.ref), entry.ref, cjson.encode(entry))
    if entry.dueAt and entry.status and entry.status ~= 'unknown' then
      redis.call('ZADD', base .. ':due', entry.dueAt, entry.ref)
    end
  end
  local function store(json, body, sequence, createdAt)
    local entry = cjson.decode(json)
    entry.sequence, entry.createdAt, entry.updatedAt = sequence, createdAt, now
    entry.dueAt = entry.dueInMs and now + entry.dueInMs
    entry.keepUntil = entry.keepMs and now + entry.keepMs
    entry.dueInMs, entry.keepMs = nil, nil
    redis.call('HSET', hashOf(entry.ref), entry.ref .. '#', body)
    saveColumns(entry)
    if entry.keepUntil then redis.call('ZADD', base .. ':keep', entry.keepUntil, entry.ref) end
    if entry.status then
      for _, key in ipairs(indexesOf(entry)) do redis.call('ZADD', key, sequence, entry.ref) end
    end
  end
  local function refsIn(hash)
    local refs = {}
    for _, field in ipairs(redis.call('HKEYS', hash)) do
      if string.sub(field, -1) ~= '#' then refs[#refs + 1] = field end
    end
    return refs
  end
  -- A batch that is still kept is looked at again when its last entry may be dropped.
  local function dropIfOver(ref)
    local entries = {}
    for _, member in ipairs(refsIn(hashOf(ref))) do
      local entry = columnsOf(member)
      if not entry.keepUntil or entry.keepUntil > now then return end
      entries[#entries + 1] = entry
    end
    for _, entry in ipairs(entries) do unindex(entry) end
    redis.call('DEL', hashOf(ref))
  end
  local function sweep(most)
    for _, ref in ipairs(redis.call('ZRANGEBYSCORE', base .. ':keep', 0, now, 'LIMIT', 0, most)) do
      dropIfOver(ref)
      redis.call('ZREM', base .. ':keep', ref)
    end
  end
  -- The store's time, and then the columns and the body of each entry.
  local found = { now }
  local function give(ref)
    local both = redis.call('HMGET', hashOf(ref), ref, ref .. '#')
    if both[1] then found[#found + 1], found[#found + 2] = both[1], both[2] end
  end`;

export const SCRIPTS = {
  /** ARGV: the columns and the body of each entry. KEYS[2] is the key of toolbind 0.1 or 0.2. */
  add: `${SHARED}
    sweep(#ARGV + 2)
    local first = cjson.decode(ARGV[1])
    if redis.call('HEXISTS', hashOf(first.ref), first.ref) == 1 then return {} end
    if KEYS[2] and redis.call('EXISTS', KEYS[2]) == 1 then return {} end
    local othersWait = redis.call('EXISTS', base .. ':waiting:' .. (first.conversationId or ''))
    local last = redis.call('INCRBY', base .. ':sequence', #ARGV / 2)
    for at = 1, #ARGV, 2 do store(ARGV[at], ARGV[at + 1], last - (#ARGV - at - 1) / 2, now) end
    return { last - #ARGV / 2 + 1, othersWait }`,

  replace: `${SHARED}
    local entry = cjson.decode(ARGV[1])
    local before = columnsOf(entry.ref)
    if not before or before.revision ~= entry.revision - 1 then return 0 end
    unindex(before)
    store(ARGV[1], ARGV[2], before.sequence, before.createdAt)
    return 1`,

  get: `${SHARED}
    give(ARGV[1])
    return found`,

  read: `${SHARED}
    dropIfOver(ARGV[1])
    for _, ref in ipairs(refsIn(hashOf(ARGV[1]))) do give(ref) end
    return found`,

  /** Looks at one stretch of the smallest index, so as not to block Redis. Ends with where to go on. */
  list: `${SHARED}
    local query, from, stretch = cjson.decode(ARGV[1]), tonumber(ARGV[2]), 2000
    local refs
    if query.isDue then
      sweep(1000)
      refs = redis.call('ZRANGEBYSCORE', base .. ':due', 0, now, 'LIMIT', from, stretch)
    else
      local index
      for _, key in ipairs(indexesOf(query)) do
        if not index or redis.call('ZCARD', key) < redis.call('ZCARD', index) then index = key end
      end
      stretch = math.min(stretch, 4 * query.limit)
      refs = redis.call('ZRANGEBYSCORE', index, '(' .. ARGV[2], '+inf', 'LIMIT', 0, stretch)
    end
    for _, ref in ipairs(refs) do
      if #found > 2 * query.limit then break end
      local entry = columnsOf(ref)
      local matches = entry
      for _, column in ipairs({ 'status', 'tool', 'principal', 'conversationId' }) do
        matches = matches and (not query[column] or query[column] == entry[column])
      end
      if matches then give(ref) end
      from = query.isDue and from + 1 or (entry and entry.sequence or from + 1)
    end
    found[#found + 1] = #refs == stretch and from or -1
    return found`,

  /** ARGV: the milliseconds, and then the refs. */
  renew: `${SHARED}
    for at = 2, #ARGV do
      local entry = columnsOf(ARGV[at])
      if entry and (entry.status == 'running' or entry.status == 'unknown') then
        entry.dueAt = now + ARGV[1]
        saveColumns(entry)
      end
    end`,

  time: `return redis.call('TIME')[1]`,
  info: `local info = redis.pcall('INFO') return type(info) == 'string' and info or ''`,
  readOlder: `return redis.call('HGETALL', KEYS[1])`,
};
