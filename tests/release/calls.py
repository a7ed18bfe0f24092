"""Calls that were right for the release. Together they use each of its arguments and flags."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np

import metrics

STORED = Path(__file__).parents[1] / "stored"
RELEASED = Path(__file__).with_name("released.json")

MODELS = "--suite suite.toml --device cpu --offline --allow-mismatched-weights"
FEW = f"{MODELS} --limit 2 --seed 7"
GROUPS = "--attacker dlib --labels photos/labels.csv --group-by half"
RUN = f"{FEW} {GROUPS} --batch-size 1 --engine local --keep-going --json"
SHORT_FLUID = "-p opt_steps=1 -p denoise_steps=2 --parameter inversion_steps=2"
WORDS = "--vocabulary format-1/vocabulary.toml"

# Commands that end with status 0, or with 1 for a verdict. The release's status and JSON are kept.
COMMANDS = [
    f"run --method mine.py -p radius=9 --parameter grey=1 --data photos --timeout 60 {RUN} --out o",
    f"score photos run --name theirs --new-layout --out o {RUN}",
    f"sweep --method blur --grid sigma=0.1 -p margin=0.1 --data photos --timeout 60 {RUN} --out o",
    "sweep sweep.toml --parameter margin=0.1 --data photos --limit 2",
    "list",
    "list blur --suite suite.toml",
    f"audit photos run/images --max-reid 1 --allow-faceless --batch-size 1 {FEW} {GROUPS} --json",
    "audit photos run/images --new-layout --limit 1 --no-cache",
    f"check-method mine.py -p radius=0 --parameter grey=0 --data photos {FEW} --batch-size 1"
    " --timeout 60 --no-cache --json",
    "compare baseline run --gate sid --tolerance 0.1 --at-most reid.dlib=1 --at-least sid=0.1"
    " --config gate.toml --summary summary.md --json",
    "baseline run kept",
    "leaderboard --add run --name blur --replace --dir new",
    "report run --out page.html --data photos --faces 1",
    "report run --no-images",
    f"trajectories --data photos --out o {SHORT_FLUID} {FEW} --no-cache",
    "contrast run run --json",
    f"calibrate --data sets/celeba --out fit.json --limit 12 {WORDS} {MODELS}",
    f"describe photos/synthetic-1a.jpg {WORDS} {MODELS} --json",
    "prompts format-1/run --device cpu --offline --json",
    f"prompts {WORDS}",
    f"validate --data sets --only emotion --every 2 --attacker dlib {MODELS} --no-cache --json"
    " --gaze-labels photos/labels.csv --training-images photos",
    "models fetch --suite embedded --attacker dlib --json",
    "models verify --suite embedded --attacker dlib --json",
    "models verify dlib",
    "study create o run --mode match --per-method 1 --controls 1 --choices 2 --seed 1"
    " --data photos",
    "study summary study --json",
]

# Flags that would need Ray, large weights or other files. The message shows that each was heard.
REFUSED = {
    **{
        f"{command} {flags}": message
        for command in (
            "run --method blur",
            "score photos run",
            "sweep sweep.toml --data photos",
        )
        for flags, message in [
            ("--workers 2", "--engine ray"),
            ("--quality lpips --offline --no-cache", "alexnet"),
        ]
    },
    "prompts format-1/run --clip photos --offline": "CLIP",
    "describe photos/synthetic-1a.jpg --calibration absent.json": "absent.json",
    "leaderboard --check --add run": "--check",
}
SERVE = "study serve study --port 0"

OPTIONS = {
    "suite": "suite.toml", "attackers": ["dlib"], "labels": "photos/labels.csv", "group_by": "half",
    "quality": [], "limit": 2, "seed": 7, "device": "cpu", "batch_size": 1, "engine": "local",
    "workers": None, "timeout": None, "keep_going": True, "offline": True,
    "allow_mismatched_weights": True, "cache": True, "progress": False, "out": "o",
}  # fmt: skip
FUNCTIONS = {
    "run": {"method": "blur", "data": "photos", "parameters": {"sigma": 0.1}, "new_layout": False},
    "score": {"originals": "photos", "outputs": "run", "name": "blur", "new_layout": False},
}

SHARES = [n * 7 % 12 / 12 for n in range(12)]
FLAGS = [n % 3 > 0 for n in range(12)]
PEOPLE = {"identities": [n // 2 for n in range(12)], "seed": 3}
MATCHES = {"matches": {"a": FLAGS, "b": FLAGS[::-1]}}
COMPARISONS = {
    "sid": SHARES, "detected": {"a": FLAGS}, "same_emotion": FLAGS, "same_gender": FLAGS[::-1],
    "pose_deviation_deg": [[share, 2, 3] for share in SHARES],
    "gaze_deviation_deg": [[4, share] for share in SHARES],
}  # fmt: skip
METRICS = {
    "Comparisons": COMPARISONS,
    "Estimate": {"value": 0.5, "low": None, "high": None, "n": 1, "reason": "too few"},
    "Shift": {"delta_mean": 0.1, "delta_var": 0.2, "jsd": 0.3, "wasserstein": 0.4},
    "angle_deviation_deg": {"source_deg": [170, 10], "output_deg": [-170, 15]},
    "angle_score": {"deviations_deg": [1, 2, 3], "tau_deg": 5},
    "consensus": MATCHES | {"k": 2},
    "distribution_shift": {"source": SHARES, "output": [share / 2 for share in SHARES]},
    "exclusive_combinations": MATCHES,
    "hm_attr": {"emotion": 0.5, "gender": 0.9, "pose": 0.6, "gaze": 0.7},
    "overall": {"sid": 0.5, "detect": 0.9, "hm_attr": 0.6},
    "rate": {"findings": FLAGS} | PEOPLE,
    "sid": {"source": [1, 2, 3], "output": [3, 1, 2]},
    "summarise": {"comparisons": metrics.Comparisons(**COMPARISONS)} | PEOPLE,
}

ADAPTER = """
from PIL import ImageFilter

def deidentify(image, radius=8, grey=0):
    return (image.convert("L") if grey else image).filter(ImageFilter.GaussianBlur(radius))
"""
SWEEP = 'format_version = 1\ntitle = "Blur"\nmethod = "blur"\ngrid = { sigma = [0.1] }'


def lay_out(folder):
    """The files that the calls name. The labels are made up."""
    shutil.copytree(STORED / "release-1", folder, dirs_exist_ok=True)
    shutil.copytree(STORED / "format-1", folder / "format-1")
    (folder / "mine.py").write_text(ADAPTER)
    (folder / "sweep.toml").write_text(SWEEP)
    names = sorted(path.name for path in folder.glob("photos/*.jpg"))
    for dataset in ("fer2013", "celeba/img_align_celeba"):
        without = shutil.ignore_patterns("*.csv")
        shutil.copytree(folder / "photos", folder / "sets" / dataset, ignore=without)
    emotions = ["file,emotion", *(f"{name},happy" for name in names)]
    (folder / "sets/fer2013/labels.csv").write_text("\n".join(emotions))
    stored = json.loads((folder / "run/result.json").read_text())
    attributes = [name[4:] for name in stored["metrics"] if name.startswith("jsd.")]
    rows = [name + (" 1" if i % 2 else " -1") * len(attributes) for i, name in enumerate(names)]
    table = [str(len(names)), " ".join(attributes), *rows]
    (folder / "sets/celeba/list_attr_celeba.txt").write_text("\n".join(table))


def call_metric(name):
    """Its answer, as JSON would hold it."""

    def plain(value):
        return (
            dataclasses.asdict(value)
            if dataclasses.is_dataclass(value)
            else np.asarray(value).tolist()
        )

    answer = getattr(metrics, name)(**METRICS[name])
    if isinstance(answer, dict):
        answer = {str(key): value for key, value in answer.items()}
    return json.loads(json.dumps(answer, default=plain))
