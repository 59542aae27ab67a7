-- Has wrk post the lines of a workload in turn.
local requests, sent = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, line)
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
