from support.processes import ROOT, Process, require_ros, wait_for

require_ros()


def test_the_example_suite_passes_on_ros_s_own_python():
    with Process(["launch_test", str(ROOT / "examples/testing/test_stop_at_wall.py")]) as suite:
        wait_for(suite.is_gone, "the suite to end", 120)
        assert suite.popen.returncode == 0, suite.output
        assert "Ran 1 test" in suite.output
