"""From a plain function of NumPy arrays to a kernel that also gives its gradient.

The function is called once, on stand-ins that record each step (``graph``, ``functions``). The
record is differentiated backward (``derivative``), and Numba compiles it as one SIMD loop
(``compiler``). A learner's step becomes a loop forward over trials and another back
(``recurrence``). No source text is made or run.
"""
