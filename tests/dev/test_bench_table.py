import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "bench_table.py"


def line(ours, theirs, target, name="hit"):
    row = {"name": name, "unit": "ns", "ours": ours, "peer": "map", "theirs": theirs}
    return json.dumps({**row, "target": target}) + "\n"


def tabulate(text, *options):
    command = [sys.executable, SCRIPT, *options]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def test_the_table_gives_each_ratio_and_whether_it_meets_its_target():
    result = tabulate(line(10, 5, 2.0) + line(12345.6, 1e6, None, name="a|b"))
    assert result.returncode == 0
    assert result.stdout.splitlines() == [
        "| What | Hotstart  | Peer | Theirs       | Ratio  | Target | Met |",
        "| ---- | --------- | ---- | ------------ | ------ | ------ | --- |",
        "| hit  | 10.0 ns   | map  | 5.00 ns      | 2.00   | 2      | yes |",
        "| a\\|b | 12,346 ns | map  | 1,000,000 ns | 0.0123 |        |     |",
    ]


def test_a_missed_target_fails_and_the_other_rows_still_show():
    result = tabulate(line(10.01, 5, 2.0) + line(1, 5, 2.0) + line(1, 0, 2.0), "--json")
    assert result.returncode == 1
    assert [row["met"] for row in json.loads(result.stdout)] == [False, True, False]
    assert "targets missed: 2" in result.stderr


def test_other_output_goes_to_stderr_and_no_row_at_all_is_a_failure():
    result = tabulate("warming up\n")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "warming up\ndev: the benchmarks reported nothing\n"
