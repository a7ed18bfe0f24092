import json
import os
import shutil
import sys
import sysconfig
import time
from pathlib import Path

import pytest

import bench

SCRIPT = """
import subprocess, sys, time
from pathlib import Path
from PIL import Image, ImageOps

inputs, outputs, word = sys.argv[1:]
Path("said.txt").write_text(word)
for path in Path(inputs).iterdir():
    image = Image.open(path)
    if image.width == 250 and word == "hang":
        beat = "import time\\nwhile True: open('beat', 'a').write('.'); time.sleep(0.05)"
        subprocess.run([sys.executable, "-c", beat])
    if image.width == 250 and word == "crash":
        sys.exit("out of cheese")
    if image.width != 250 or word != "skip":
        ImageOps.posterize(image, 2).save(Path(outputs, f"{path.stem}_fake.jpg"))
"""


@pytest.fixture
def tool():
    Path("tool").mkdir()
    Path("tool/script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", "{input}", "{output}", "{word}"]
    text = f'name = "tool"\ncommand = {json.dumps(command)}\n[parameters]\nword = "plain"\n'
    Path("tool/tool.toml").write_text(text)
    return "tool/tool.toml"


def test_the_real_deface(root, photos, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    run = bench.run(root / "examples/deface.toml", photos, parameters={"replacewith": "solid"})
    assert (run.complete, run.counts.unchanged, run.method.name) == (True, 0, "deface")
    assert run.metrics["sid"].value > 0.6


def test_no_shell_reads_the_arguments_and_no_path_is_recorded(tool, photos, tmp_path):
    word = "a b; touch hacked $HOME"
    run = bench.run(tmp_path / tool, photos, parameters={"word": word}, only="detect")
    assert run.complete
    assert Path("tool/said.txt").read_text() == word
    assert not list(tmp_path.rglob("hacked"))
    assert str(tmp_path) not in run.model_dump_json()


@pytest.mark.parametrize("words", ['"script.py"', '"-m", "script"'])
def test_editing_its_script_makes_outputs_stale(tool, photos, words):
    Path(tool).write_text(Path(tool).read_text().replace('"script.py"', words))
    first = bench.run(tool, photos, limit=1)
    Path("tool/script.py").write_text(SCRIPT.replace("image, 2", "image, 7 "))
    assert bench.run(tool, photos, limit=1).metrics["sid"].value < first.metrics["sid"].value


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("skip", "wrote no file"),
        ("crash", "status 1: out of cheese"),
        ("hang", "no answer in 1.5 s"),
    ],
)
def test_a_fault_costs_one_image(tool, photos, word, reason):
    from PIL import Image

    (photos / "c.png").unlink()
    Image.open(photos / "b.png").resize((250, 250)).save(photos / "b.png")
    run = bench.run(tool, photos, parameters={"word": word}, timeout=1.5 if word == "hang" else 60)
    assert [sample.status for sample in run.samples] == ["scored", "failed"]
    assert reason in run.samples[1].reason
    if word == "hang":  # the program's own child is gone too
        beats = Path("tool/beat").read_text()
        time.sleep(0.3)
        assert Path("tool/beat").read_text() == beats


def test_a_command_that_writes_nothing_passes_no_original_through(photos):
    Path("idle.toml").write_text(
        f'name = "idle"\ncommand = ["{shutil.which("true")}", "{{input}}"]'
    )
    run = bench.run("idle.toml", photos)
    assert run.counts.failed == 3
    assert not (run.folder / "images").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('command = ["no-such-program", "{input}"]', "can't be found"),
        ('command = ["true", "{inptu}"]', "Did you mean input"),
        ('command = ["true"]', "must use {input}"),
        ('command = "true {input}"', "valid list"),
        ('command = ["true", "{input}"]\ntimout = 3', "Did you mean timeout"),
    ],
)
def test_a_wrong_file_is_refused(cli, text, message):
    Path("tool.toml").write_text(f'name = "tool"\n{text}')
    done = cli("run", "--method", "tool.toml")
    assert done.exit_code == 2
    assert message in done.stderr
