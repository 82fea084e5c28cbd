-- Neovim's own LSP client and prompts, with no plugin. The server's path and a prompt are the arguments.
local server, prompt = arg[1], arg[2]
local shown = {}
vim.lsp.handlers['window/showMessage'] = function(_, params)
  table.insert(shown, params.message)
end

-- The stock handler of window/showMessageRequest ends in vim.ui.select, which would wait for a key.
local wanted
vim.ui.select = function(items, options, choose)
  io.write('asked: ', options.prompt, '\n')
  for _, item in ipairs(items) do
    if item.title:find(wanted, 1, true) then
      return choose(item)
    end
  end
  error('no choice says ' .. wanted .. ': ' .. vim.inspect(items))
end

local id = assert(vim.lsp.start({ name = 'chaperone', cmd = { server, 'serve' }, root_dir = vim.fn.getcwd() }))
local client = assert(vim.lsp.get_client_by_id(id))
assert(vim.wait(60000, function() return client.initialized end), 'the server did not start')

local function request(method, params)
  local reply = assert(client:request_sync(method, params, 120000))
  assert(not reply.err, vim.inspect(reply.err))
  return reply.result
end

local function run(command, ...)
  request('workspace/executeCommand', { command = 'chaperone.' .. command, arguments = { ... } })
end

local function printMode()
  io.write('mode: ', request('chaperone/session/list', vim.empty_dict()).sessions[1].mode, '\n')
end

wanted = 'Read only'
run('changeMode')
printMode()
run('changeMode', 'standard')
printMode()

wanted = 'once'
run('ask', prompt)
assert(vim.wait(120000, function() return table.concat(shown):find('Removed.', 1, true) ~= nil end), vim.inspect(shown))
run('stop')
run('newSession')
io.write('sessions: ', #request('chaperone/session/list', vim.empty_dict()).sessions, '\n')

client:stop()
vim.wait(60000, function() return vim.lsp.get_client_by_id(id) == nil end)
io.write('finished\n')
