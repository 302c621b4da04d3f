"""`profwalk run --repeat`."""

import pytest
from profwalk.parsers.sources.inputs import files_in
from programs import needs_py_spy, profwalk, saved_files
from support import one

pytestmark = pytest.mark.slow


@needs_py_spy
def test_each_run_reads_the_input_and_states_its_time(saved, tmp_path, cli):
    saved("import time; time.sleep(float(input()))", "job.py")
    saved("0.3\n", "seconds")
    redirected = ["sh", "-c", 'exec "$@" < seconds', "sh"]
    assert profwalk(tmp_path, "run", "--repeat", 2, "job.py", under=redirected).returncode == 0
    (folder,) = tmp_path.glob("job.py-*")
    durations = [one(path).meta["duration"] for path in folder.iterdir()]
    assert len(durations) == 2 and all(0.3 < each < 5 for each in durations)
    assert cli("diff", folder, folder).status == 0


def test_a_failing_run_ends_the_series_and_is_not_one_of_its_runs(saved, tmp_path):
    saved("import os\nif os.path.exists('ran'): exit(7)\nopen('ran', 'w')", "job.py")
    result = profwalk(tmp_path, "run", "--with", "cprofile", "--repeat", 5, "-o", "runs", "job.py")
    assert result.returncode == 7 and "runs holds 1 of 5 runs" in result.stderr
    (whole,), (failed,) = files_in(str(tmp_path / "runs")), saved_files(result, tmp_path)
    assert whole.endswith("run1.prof") and failed.name.endswith("run2.prof") and failed.exists()
