from profwalk.tui.cli.arguments import parse
from profwalk.tui.cli.commands import summary
from profwalk.tui.cli.recorded import viewing
from support import FIXTURES


def test_a_recording_gets_the_whole_summary(cli, capfd):
    ranks = str(FIXTURES / "gpu/straggler")
    summary.COMMAND.run(viewing([ranks], parse(["run", "job.py"], stdin_is_terminal=True)))
    printed = capfd.readouterr().out
    assert "Straggler" in printed and printed == cli("summary", ranks).out
