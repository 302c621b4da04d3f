from profwalk.analysis.findings.ranking import ranked
from profwalk.analysis.metrics import HOST_TIME
from pytest import approx
from support import GPU_EVENTS, trace, view_of


def found(view):
    return {(f.kind, f.subject and f.subject.name): f for f in ranked(view, view.metrics[0])}


def test_a_cost_that_only_adds_up_is_found_at_the_head_of_its_chain():
    stacks = "".join(f"main;site{n};quantize;inner;{leaf} 5\nmain;site{n} 15\n" for n in range(4) for leaf in "xy")
    assert [(name, f.cost) for (kind, name), f in found(view_of(stacks)).items() if kind == "spread"] == [
        ("quantize", 40)
    ]


def test_the_script_above_every_process_is_no_finding():
    line = 'process {}:"job";<module> (job.py:9);{} (job.py:2) 5\n'
    stacks = "".join(line.format(process, leaf) for process in (1, 2) for leaf in "xy")
    assert ("spread", "<module>") not in found(view_of(stacks))


def test_the_hotspot_names_the_phase_that_it_belongs_to():
    view = view_of(
        "main;load;build;a;init;fill 10\nmain;load;build;b;init;fill 9\nmain;load 2\nmain;x 18\nmain;y 18\n"
    )
    assert [(c.link.value, c.frame.name) for c in found(view)["self", "fill"].causes] == [("under", "load")]


def test_imports_count_nested_ones_once():
    load = "_find_and_load (<frozen importlib._bootstrap>:1)"
    torch = f"<module> (app.py:1);{load};<module> (torch/__init__.py:1)"
    finding = found(view_of(f"{torch} 5\n{torch};{load};<module> (sympy/core.py:1) 2\n<module> (app.py:1) 3\n"))[
        "imports", "<module>"
    ]
    assert finding.cost == 7 and [(c.frame.name, c.cost) for c in finding.causes] == [("torch", 5), ("sympy", 2)]


def test_cheap_calls_copies_and_the_device():
    cheap = found(
        view_of("3000000 0.400 0.000 0.400 0.000 {isinstance}\n1 1.000 1.000 1.400 1.400 a.py:1(main)\n")
    )
    assert cheap["calls", "{isinstance}"].cost == 0.4
    kinds = found(view_of(trace(GPU_EVENTS)))
    assert kinds["copy", "Memcpy HtoD"].cost == approx(20e-6) and kinds["busy", "aten::mm"].figures[
        "communication"
    ] == approx(30e-6)


def nsys(calls, on_device):
    tables = [
        ("Num Calls", {"poll": 900_000_000, "sem_wait": 800_000_000}),
        ("Num Calls", calls),
        ("Instances", on_device),
    ]
    return "".join(
        f"\n Time (%)  Total Time (ns)  {count}  Name\n"
        + "".join(f" {100 * time / sum(rows.values()):.1f}  {time}  1  {name}\n" for name, time in rows.items())
        for count, rows in tables
    )


def test_the_sleep_of_helper_threads_is_no_hotspot_in_nsys(browse):
    report = nsys({"cudaMalloc": 300_000_000}, {"gemm": 200_000_000})
    assert [name for kind, name in found(view_of(report)) if kind == "self"] == ["cudaMalloc"]
    assert view_of(report).total(HOST_TIME) < 0.31 < view_of(report, sleepers=True).total(HOST_TIME)
    assert "gemm" in browse(report).lines[3]


def test_a_copy_that_blocks_is_a_wait_in_nsys_too():
    report = nsys({"cudaMemcpy": 300_000_000}, {"[CUDA memcpy Device-to-Host]": 1000})
    assert found(view_of(report))["sync", "cudaMemcpy"].cost == approx(0.3)


def test_what_every_thread_starts_in_is_no_finding():
    stacks = "".join(f"thread ({thread});clone;{leaf} 5\n" for thread in (1, 2) for leaf in "xy")
    assert ("spread", "clone") not in found(view_of(stacks))


def test_a_function_of_the_users_that_holds_a_third_is_always_named(cli, saved):
    stacks = "".join(f"<module> (a.py:1);report (a.py:2);part{n} (a.py:{n + 3}) 4\n" for n in range(10))
    said = cli("summary", saved(f"{stacks}<module> (a.py:1);load (a.py:20) 60\n")).out
    assert "40 samples 40%  report, with what it calls" in said


def test_a_library_function_with_many_call_sites_is_told_under_the_users_function(cli, saved):
    lib = "/env/site-packages/yaml/scan.py"
    sites = (f"setting (job.py:2);load ({lib}:1);p{n} ({lib}:{n + 5});check ({lib}:2)" for n in range(4))
    stacks = "".join(f"{site};leaf{n} ({lib}:3) 20\n" for n, site in enumerate(sites)) + "setting (job.py:2) 20\n"
    assert "check, over 4 call sites, under setting" in cli("summary", saved(stacks)).out
