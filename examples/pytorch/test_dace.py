import gzip
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from dace import Dace
from estimator import median_qerror, read
from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parents[2]
PUBLISHED = sorted((ROOT.parent / "shared/bench").glob("**/*.jsonl.gz"))


@pytest.fixture(scope="session")
def dacewdm(tmp_path_factory):
    binary = tmp_path_factory.mktemp("bin") / "dacewdm"
    subprocess.run(["go", "build", "-o", binary, "./cmd/dacewdm"], cwd=ROOT, check=True)
    return lambda *arguments: subprocess.run([binary, *arguments], check=True)


def unpacked(dacewdm, path, folder):
    dacewdm("import", "--out", folder / path.stem, path)
    return folder / path.stem


@pytest.mark.parametrize("path", [ROOT / "datasets/example/example-test.jsonl.zst", ROOT / "corpus/generated/chain-2m.jsonl.zst", *PUBLISHED], ids=str)
def test_h2_is_that_of_go(dacewdm, path, tmp_path):
    if path.suffix == ".gz":
        explains = [json.loads(line)["plan"] for line in gzip.decompress(path.read_bytes()).splitlines()]
    else:
        explains = read(unpacked(dacewdm, path, tmp_path))
    dacewdm("embed", "--nodes", "--out", tmp_path / "h2.npy", path)
    theirs, offsets, dace = np.load(tmp_path / "h2.npy"), np.load(tmp_path / "h2.offsets.npy"), Dace()
    assert len(offsets) == len(explains) + 1
    worst = max(np.abs(dace.nodes(explain).numpy() - theirs[start:end]).max() for explain, start, end in zip(explains, offsets, offsets[1:]))
    print(f"{len(explains)} plans differ by at most {worst:.1e}")
    assert worst < 1e-4


def test_dace_helps(dacewdm, tmp_path):
    train, test = (read(unpacked(dacewdm, ROOT / f"datasets/example/example-{part}.jsonl.zst", tmp_path)) for part in ("train", "test"))
    assert median_qerror(train[:100], test, with_dace=True) < median_qerror(train[:100], test, with_dace=False)


def test_numpy_vectors_train_a_model_that_safetensors_opens(dacewdm, tmp_path):
    workload = unpacked(dacewdm, ROOT / "datasets/example/example-test.jsonl.zst", tmp_path)
    vectors, models = Dace()(read(workload)).numpy()[:, :20], []
    for name, array in {"rows": vectors, "columns": np.asfortranarray(vectors.astype(np.float64))}.items():
        np.save(tmp_path / f"{name}.npy", array)
        dacewdm("train", "--workload", workload, "--encoder", tmp_path / f"{name}.npy", "--queries", "30", "--no-compare", "--out", tmp_path / name)
        models.append((tmp_path / name).read_bytes())
    assert models[0] == models[1]
    assert load_file(tmp_path / "rows")["reference.profiles"].shape == (30, 20 + 3)
