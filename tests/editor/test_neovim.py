import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.editor.editing import write
from tests.manual import blocks

STEPS = """
vim.cmd.edit("model.scn")
vim.api.nvim_buf_set_lines(0, 0, 0, false, { 'test T "😀" { robot.speed < creep; x: Humna }' })
vim.wait(120000, function() return #vim.diagnostic.get(0) > 0 and vim.diagnostic.get(0)[1].lnum == 0 end)
local problem = vim.diagnostic.get(0)[1]
vim.api.nvim_win_set_cursor(0, { 1, 32 })
vim.lsp.buf.rename("crawl")
vim.wait(120000, function() return vim.api.nvim_get_current_line():find("crawl") end)
io.stdout:write(vim.json.encode({ problem.message, problem.col, vim.api.nvim_buf_get_lines(0, 0, -1, false) }))
vim.cmd("qall!")
"""


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11 or later")
def test_the_manuals_lines_give_neovim_errors_and_renaming(tmp_path):
    (lines,) = (text for language, text in blocks("docs/how-to/editor.md") if language == "lua")
    (write(tmp_path) / "init.lua").write_text(lines, encoding="utf-8")
    (tmp_path / "steps.lua").write_text(STEPS, encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_STATE_HOME": str(tmp_path / ".state")}
    command = ["nvim", "--headless", "-n", "-u", "init.lua", "-c", "luafile steps.lua"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=300, check=True)
    message, column, text = json.loads(done.stdout)
    assert "did you mean 'Human'?" in message and text[0].encode()[column:].startswith(b"Humna")
    assert "speed < crawl;" in text[0] and text[4].startswith("const crawl =")
