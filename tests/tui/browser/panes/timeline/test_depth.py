from profwalk.analysis.trace.timeline.layout import Layout
from support import event, trace


def test_the_work_is_in_proportion_to_the_depth(browse, monkeypatch):
    depth, asked, level = 300, [], Layout.level
    monkeypatch.setattr(Layout, "level", lambda layout, call: asked.append(call) or level(layout, call))
    screen = browse(trace([event(f"f{n}", n, 1e6 - 2 * n) for n in range(depth)]), "7")
    assert screen.lines[-3].startswith(f"f{depth - 1} ") and len(asked) < 30 * depth
