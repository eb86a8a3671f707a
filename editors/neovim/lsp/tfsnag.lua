-- Neovim 0.11 or later. With this on 'runtimepath', call vim.lsp.enable("tfsnag").

---@param path string
---@return boolean
local function is_terraform(path)
  local extension = path:gsub("%.json$", ""):match("%.(%a+)$")
  -- Terragrunt's files are NAME.hcl. Other programs add a part, as in .pkr.hcl and .lock.hcl.
  local is_terragrunt = vim.fs.basename(path):match("^[^.]+%.hcl$") ~= nil
  return extension == "tf" or extension == "tofu" or extension == "tfvars" or is_terragrunt
end

---@type vim.lsp.Config
return {
  cmd = { "tfsnag", "lsp" },
  -- Neovim takes an empty .tf file for TinyFugue ("tf").
  filetypes = { "terraform", "terraform-vars", "opentofu", "opentofu-vars", "hcl", "tf", "json" },

  --- Attaches by name, since most JSON and HCL is not Terraform. The root is the repository and not
  --- the module, because a module's callers can be anywhere in it.
  ---@param buffer integer
  ---@param attach fun(root: string)
  root_dir = function(buffer, attach)
    local path = vim.api.nvim_buf_get_name(buffer)
    if is_terraform(path) then
      attach(vim.fs.root(path, ".git") or vim.fs.root(path, ".tfsnag.toml") or vim.fs.dirname(path))
    end
  end,
}
