--- Tokens and dollars as text. A price that is unknown is never shown as zero.
local M = {}

---@param count integer
---@return string
function M.tokens(count)
  if count < 1000 then
    return tostring(count)
  elseif count < 999500 then
    return (count < 10000 and "%.1fk" or "%.0fk"):format(count / 1000)
  end
  return ("%.1fM"):format(count / 1e6)
end

---@param amount number|vim.NIL|nil
---@return string
function M.dollars(amount)
  if type(amount) ~= "number" then
    return "cost unknown"
  elseif amount > 0 and amount < 0.0001 then
    return "<$0.0001"
  end
  return (amount > 0 and amount < 0.01 and "$%.4f" or "$%.2f"):format(amount)
end

--- If only some requests have a price, their sum is the least that it cost.
---@param totals og.Totals
---@return string
function M.of(totals)
  if type(totals.cost) ~= "number" and totals.knownCost > 0 then
    return (totals.isEstimate and "likely over " or "over ") .. M.dollars(totals.knownCost)
  end
  return (totals.isEstimate and type(totals.cost) == "number" and "about " or "") .. M.dollars(totals.cost)
end

---@param totals og.Totals
---@return string
function M.with_tokens(totals)
  return ("%s%s tokens, %s"):format(
    totals.isEstimate and "about " or "",
    M.tokens(totals.input + totals.output),
    M.of(totals)
  )
end

return M
