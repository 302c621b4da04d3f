"""Estimates a call tree from a call graph, which records who calls whom but no stacks.

Take this graph. Each edge has the measured total of the callee when it is called from that caller:

    main -> train 6 s      train -> step 6 s      step -> matmul 4 s
    main -> test  2 s      test  -> step 2 s

`step` has 8 s in all, and `matmul` has half of that. The graph does not say whether `matmul` ran under `train` or
under `test`, so each of the two nodes of `step` gets it in proportion:

    main 8 s
      train 6 s > step 6 s > matmul ~3 s
      test  2 s > step 2 s > matmul ~1 s

The `~` marks a node that the edges do not settle. Every edge is handed out exactly once, so each function's self
times add up to its measured one, and no child exceeds its parent.

Proportion fails for a function that is entered again through others, such as `exec`, the importer or
`Module._call_impl`. If `call` runs `Model.forward` (10 s), which calls `call` again to run `Linear.forward` (4 s),
then the edges out of `call` add up to 14 s of its 10: they lie inside each other. There the largest callee is
placed first. That makes the inner node of `call`, and the smaller callee then fits into that.

`graph` completes the measured times, `assignment` hands them out from the roots down into a `growing` tree, and
`tree` corrects the self times and marks the estimates.
"""
