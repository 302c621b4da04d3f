START = "_bootstrap (threading.py:1);_bootstrap_inner (threading.py:2);run (threading.py:3)"
WAIT = "get (queue.py:1);wait (threading.py:4)"
STACKS = f"""\
main (a.py:1);margin (a.py:2);iterrows (/env/site-packages/pandas/frame.py:9) 100
{START};logger (a.py:5);{WAIT} 100
"""


def test_the_summary_sets_sleepers_aside_and_names_the_users_function(cli, saved):
    answer = cli("summary", saved(STACKS), "--format", "json").json
    assert "sleeping threads set aside" in answer["recording"]
    assert {(each["kind"], each["name"]) for each in answer["findings"]} == {
        ("mine", "margin"),
        ("self", "iterrows"),
    }
