import re
import shutil
from pathlib import Path


def test_a_newcomer_gets_from_an_adapter_to_a_board_and_a_gate(cli, root, originals):
    guide = (root / "CONTRIBUTING.md").read_text().partition("## Working on deidbench")[0]
    shutil.copytree(originals, "photos")
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", guide, re.DOTALL):
        Path(name).write_text(code)
    assert "from metrics import" in Path("my_method.py").read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines()
    *passing, last = (cli(*command.removeprefix("bench ").split()) for command in commands)
    assert [(done.exit_code, "Error" in done.stderr) for done in passing] == [(0, False)] * 8
    assert (last.exit_code, last.stdout.splitlines()[0]) == (1, "deidbench gate: fail")
    assert "my\\_method" in next(Path("leaderboards").glob("*/README.md")).read_text()
